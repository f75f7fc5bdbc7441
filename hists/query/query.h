#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/demangle.h"
#include "base/status.h"
#include "hists/names/sample.h"

namespace ptop {

// What makes a row.
struct SortKey {
  // Each has a row in the table in sort_keys.cc, in this order.
  enum class Kind : uint8_t {
    kPid,
    kComm,
    kDso,
    kSymbol,
    kTid,
    kParent,
    kCpu,
    kCgroup,
    kSrcline,
    kSrcfile,
    kAddress,
    kTime,
    kSymbolSize,
    kDsoSize,
    kLevel,
    kLanguage,
    kCommandLine,
    kLocalWeight,
    kWeight,
    kRegister,
    kDsoFrom,
    kDsoTo,
    kSymbolFrom,
    kSymbolTo,
    kSrclineFrom,
    kSrclineTo,
    kAddressFrom,
    kAddressTo,
    kMispredict,
    kAbort,
    kInTransaction,
    kCycles,
    kSymbolData,
    kDsoData,
    kLocked,
    kTlb,
    kMemoryLevel,
    kSnoop,
    kState,
    kWaker,
    kWakerStack,
    kLock
  };

  Kind kind = Kind::kSymbol;
  // For kRegister: its name, and its place in Context::registers.
  std::string register_name;
  uint8_t register_index = 0;

  bool operator==(const SortKey&) const = default;
  std::string Name() const;   // perf's full name for it, as JSON has it.
  std::string Title() const;  // Its column's.
  bool HasLevelMark() const;  // Whether its cells start with one, such as `[.]`.
};

enum class Measure : uint8_t {
  kOverhead,
  kChildren,
  kSystem,
  kUser,
  kGuestSystem,
  kGuestUser,
  kSamples,
  kPeriod,
  kWaits,
  kLongest,
};

// Whether it is a percentage of the total.
inline bool IsShare(Measure measure) { return measure < Measure::kSamples; }

// A column: a measure, or one of Query::keys.
struct Field {
  bool is_key = false;
  Measure measure = Measure::kOverhead;
  size_t key = 0;

  bool operator==(const Field&) const = default;
};

// Which samples count, and how much.
enum class Window : uint8_t { kDecayed, kLastInterval, kSinceStart };

// Keeps the samples that have this value of a key; for a key of frames, in their leaf.
struct Zoom {
  SortKey key;
  uint64_t value = 0;  // From Table::ValueOf.
  std::string label;

  bool operator==(const Zoom&) const = default;
};

// Modules and symbols choose rows, so a caller that passes keeps its whole Children. The rest choose samples.
// Those left out by cpus and the hide_ switches are left out of the total too.
struct Filter {
  std::vector<std::string> comms, dsos, symbols;
  std::vector<int> pids, tids, cpus;
  std::string symbol_substring;
  bool hide_kernel = false;
  bool hide_user = false;
  bool hide_unresolved = false;
  bool exclude_other = false;  // Samples with no caller that matches Query::parent_pattern.
  std::vector<Zoom> zooms;
  std::vector<int> idle_tids;  // Ascending. All their stacks read as one frame, `[idle threads]`.

  bool operator==(const Filter&) const = default;
};

// What a profile and its baseline are compared by.
enum class Basis : uint8_t { kTotals, kRates, kShares };
inline std::string_view BasisName(Basis basis) {
  return basis == Basis::kTotals ? "totals" : basis == Basis::kRates ? "rates" : "shares";
}

struct Query {
  std::vector<SortKey> keys;
  std::vector<Field> fields;   // The columns, left to right.
  std::vector<Field> order;    // What ranks the rows, most significant first.
  bool rank_by_change = true;  // With a baseline, Self and Children rank by the size of their change.
  std::optional<Basis> basis;  // Unset for what suits the two profiles.
  bool children = false;
  bool hierarchy = false;
  bool side_by_side = true;  // The events of a group share one table.
  size_t group_sort_index = 0;
  Window window = Window::kSinceStart;
  Filter filter;
  bool relative = false;  // Shares are of what the filter keeps.
  double percent_limit = 0;
  size_t max_rows = 0;  // Zero for all.
  bool inline_frames = false;
  bool amounts = false;  // The terminal view writes figures in their unit, rather than as shares.
  // Rows that look the same are one row, so these also decide what a row is.
  NameStyle name_style = NameStyle::kPlain;
  bool full_paths = false;
  bool level_marks = true;  // Whether the output writes `[k]` and its like before a symbol.
  // The exception, for what needs a function's code: each build, overload and copy keeps its own row.
  bool split_namesakes = false;
  std::string parent_pattern = "^sys_|^do_page_fault";
  std::string ignore_callees_pattern;

  bool operator==(const Query&) const = default;
  bool Shows(Measure measure) const;
  Measure MainMeasure() const { return children ? Measure::kChildren : Measure::kOverhead; }
};

std::string_view MeasureName(Measure measure);  // perf's, as --fields and JSON have it.
std::string_view MeasureTitle(Measure measure, const Query& query);

// The user's words for a table's shape.
struct ColumnChoices {
  Mode mode = Mode::kNormal;
  bool live = false;      // The default keys differ, as perf top's do from perf report's.
  std::string sort;       // -s
  std::string fields;     // --fields
  bool children = false;  // Wanted, and there are stacks.
  bool show_samples = false;
  bool show_period = false;
  bool show_cpu_utilization = false;
};

// Sets the query's keys, fields, order and children by perf's rules; its filter and hierarchy count too.
Status ChooseColumns(const ColumnChoices& choices, Query& query);

// The keys that it sorts, zooms or filters by.
std::vector<SortKey> KeysAskedBy(const Query& query);
// Adds what a key or a query asks of samples.
void AddNeeds(const SortKey& key, Needs& needs);
void AddNeeds(const Query& query, Needs& needs);

// How call trees are drawn: the display half of perf's --call-graph.
struct CallGraphStyle {
  enum class Drawing { kGraph, kFractal, kFlat, kFolded, kNone };
  enum class Direction { kCallerFirst, kCalleeFirst };
  enum class Merge { kFunction, kAddress, kSrcline };
  enum class Value { kPercent, kPeriod, kCount };

  Drawing drawing = Drawing::kGraph;
  Direction direction = Direction::kCallerFirst;
  Merge merge = Merge::kFunction;
  Value value = Value::kPercent;
  double min_percent = 0.5;
  // A branch with this percentage of its tree stays, however small. Zero for no such exception.
  double kept_percent_of_tree = 0;
  size_t print_limit = 0;
};

}  // namespace ptop
