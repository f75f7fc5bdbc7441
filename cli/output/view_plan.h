#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "cli/options/view_options.h"
#include "hists/profile_store.h"

namespace ptop {

// What is known about a source before it starts.
struct SourceTraits {
  enum class Span {
    kComplete,   // A file, or a window of the past.
    kUntilExit,  // A command.
    kEndless,
  };
  Span span = Span::kComplete;
  Mode mode = Mode::kNormal;  // --mem-mode overrides it.
  bool has_stacks = false;
  bool has_baseline = false;
  bool has_past = false;  // Its terminal view starts with recent history.
};

// What ptop's standard streams are.
struct Surroundings {
  std::optional<size_t> terminal_height;  // If standard output is a terminal.
  bool has_keyboard = false;
  bool capable_terminal = false;
  bool color_allowed = true;

  static Surroundings OfThisProcess();
};

// The settings with every default settled, for one output.
struct ViewPlan {
  enum class Kind { kTerminalView, kEachRefresh, kOneReport };

  Kind kind = Kind::kOneReport;
  OutputFormat format = OutputFormat::kText;
  std::string path;  // Empty for standard output.

  ViewOptions view;
  TextStyle text;
  std::optional<size_t> fit_height;  // Each table is cut to a terminal of this many lines.
  std::string annotated_symbol;
  std::string folded_event;

  // For the source: no more than the outputs can use.
  StoreOptions store;
  Needs needs;
};

// One plan for each output, and at least one. They all ask the same of the source.
StatusOr<std::vector<ViewPlan>> PlanViews(const ViewSettings& settings, const SourceTraits& traits,
                                          const Surroundings& surroundings);

// Those of -o, each once. Standard output is the empty path.
std::vector<std::string> OutputPaths(const ViewSettings& settings);

}  // namespace ptop
