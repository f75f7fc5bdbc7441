#pragma once

#include <sys/types.h>

#include <string>

#include "base/code_details.h"
#include "base/status.h"
#include "hists/profile_source.h"
#include "hists/query/query.h"
#include "ui/terminal/color_scheme.h"

namespace ptop {

struct AnnotateStyle {
  bool source = true;
  bool raw_bytes = false;
  DisassemblyOptions disassembly;
  // Source paths lose this many leading parts, and gain the prefix.
  int prefix_strip = 0;
  std::string prefix;
};

// Where the save key writes, and for whom. -1 keeps the file ptop's own.
struct SavePlace {
  std::string directory = ".";
  uid_t user = -1;
  gid_t group = -1;
};

struct ViewOptions {
  Query query;
  ColumnChoices columns;  // What the query's columns were chosen from, so that keys can choose again.
  CallGraphStyle call_graph;
  AnnotateStyle annotate;
  SavePlace save;
  ColorScheme colors;
  std::shared_ptr<const Profile> baseline;  // The one that the source's histograms start with, if any.
  double refresh_seconds = 1;
  double duration_seconds = 0;  // Zero for no end, as for iterations.
  int iterations = 0;
};

// Runs the ncurses view until the user quits, or a signal or hang-up ends it. The terminal is restored on
// every way out. When the duration or the iterations end it, the last screen stays behind as plain text.
Status RunTerminalView(ProfileSource& source, const ViewOptions& options);

// --sym-annotate: the hottest function of that name, as text, once for each event that has it.
StatusOr<std::string> AnnotationText(ProfileSource& source, const ViewOptions& options,
                                     const std::string& symbol);

}  // namespace ptop
