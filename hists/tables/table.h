#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hists/names/names.h"
#include "hists/names/sample.h"
#include "hists/query/query.h"
#include "hists/query/sort_keys.h"
#include "hists/stacks/provenance.h"
#include "hists/tables/change.h"

namespace ptop {

// One row's figures for one event, in the query's window.
struct RowFigures {
  double samples = 0;  // Self, like `period`.
  double period = 0;
  double children_samples = 0;
  double children_period = 0;
  // Parts of `period`, if the query has a field for any of them.
  double system = 0, user = 0, guest_system = 0, guest_user = 0;
  // If the query has a field for either. With Children, of all stacks that count for the row.
  double waits = 0, longest = 0;
};

struct Row {
  RowId id{};
  // One entry of the row, from which its cells are written.
  ContextId context{};
  FrameId frame{};
  // In a hierarchy a row shows only keys[depth], and the rows below it follow it.
  uint8_t depth = 0;
  uint32_t figures = 0;  // Where its figures start, one for each event.
  FrameId parent{};      // For the parent key.
  uint32_t callers = 0;  // How many stood above it in its latest stack.
  FrameId caller{};      // The nearest of them that has a row.
};

inline Subject SubjectOf(const Row& row) { return {row.context, row.frame, row.parent}; }

struct TableEvent {
  size_t index = 0;  // In ProfileStore.
  EventDescription description;
  EventCounts counts;
  double samples = 0;       // In the window.
  double period = 0;        // What shares are taken of.
  double pruned_share = 0;  // Percent of the period whose stacks lost frames to the memory cap.
  bool children_is_lower_bound = false;
  double guest_share = 0;             // Percent of the period that has no rows for want of a guest field.
  double seconds = 0;                 // How long the window is; zero if that is not known.
  std::optional<double> cpu_seconds;  // What the target used in the window, whatever the filters keep.

  // How many CPUs the target kept busy, on average.
  std::optional<double> cpus() const {
    return cpu_seconds && seconds > 0 ? std::optional(*cpu_seconds / seconds) : std::nullopt;
  }
};

// The ranked rows of one event or group at one moment. It needs no lock.
struct Table {
  Query query;
  std::shared_ptr<const Names> names;
  std::vector<TableEvent> events;
  std::vector<Row> rows;
  std::vector<RowFigures> figures;
  bool has_baseline = false;
  // With a baseline, beside `events` and `figures`.
  std::vector<TableEvent> baseline_events;
  std::vector<RowFigures> baseline_figures;
  std::vector<Comparison> comparisons;  // One for each event. Rows are matched by name.
  Provenance provenance;
  int64_t start_epoch_nanos = 0;

  const RowFigures& FiguresOf(const Row& row, size_t event = 0) const { return figures[row.figures + event]; }
  // Since the start, whatever the window and the filters.
  bool HasSamples() const;
  // A percentage, or where the measure is no share, a count or nanoseconds.
  double MeasureOf(const Row& row, Measure measure, size_t event = 0) const;
  // With a baseline; `measure` is kOverhead or kChildren.
  Change ChangeOf(const Row& row, Measure measure, size_t event = 0) const;
  double BaselineShareOf(const Row& row, Measure measure, size_t event = 0) const;
  // Safe text, demangled on demand, without the `[.]` before a symbol.
  std::string Cell(const Row& row, const SortKey& key) const;
  // '.', 'k', 'g', 'u' or 'H', for that prefix.
  char LevelMark(const Row& row, const SortKey& key) const;
  uint64_t ValueOf(const Row& row, const SortKey& key) const;
};

}  // namespace ptop
