#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/options/call_graph_spec.h"
#include "cli/options/option.h"
#include "hists/query/query.h"
#include "ui/terminal_view.h"
#include "ui/text_report.h"

namespace ptop {

// perf top and perf report give some letters, and the default sort keys, different meanings.
enum class Dialect { kTop, kReport };

enum class OutputFormat { kText, kJson, kFolded, kPprof, kHtml };

// All that the user has said about showing a source. What is unset depends on the source and the output,
// and Presenter settles it.
struct ViewSettings {
  Dialect dialect = Dialect::kTop;

  ViewOptions view;  // Without its query's columns, and without its call graph's style.
  CallGraphSpec call_graph;
  TextStyle text;
  std::string default_sort;  // From perfconfig.
  bool children = true;
  bool memory_mode = false;
  std::optional<bool> inline_frames;
  std::optional<int> max_rows;
  bool has_percent_limit = false;  // Even one of zero.
  std::optional<double> time_slice_seconds;
  std::string annotated_symbol;

  bool zero = false;
  std::optional<double> half_life_seconds;

  std::optional<bool> terminal_view;
  bool terminal_view_by_default = true;
  std::optional<OutputFormat> format;
  std::vector<std::string> output_paths;
  std::string folded_event;
  std::optional<bool> color;
  bool pager = true;
  bool verbose = false;
};

// Each keeps a reference to `settings`, whose dialect must be set.
OptionGroup TableOptions(ViewSettings& settings);
OptionGroup FilterOptions(ViewSettings& settings);
OptionGroup AnnotateOptions(ViewSettings& settings);
OptionGroup OutputOptions(ViewSettings& settings);
// For sources that go on.
OptionGroup RefreshOptions(ViewSettings& settings);
// For sources whose stacks are already taken: -g [SPEC] and -G in kReport, their long names in kTop.
OptionGroup CallGraphOptions(ViewSettings& settings);

// Values that perfconfig shares with the options.
Option::Setter StorePercentLimit(ViewSettings& settings);
Option::Setter StorePercentageBase(ViewSettings& settings);
Option::Setter StoreDisassemblerStyle(ViewSettings& settings);

}  // namespace ptop
