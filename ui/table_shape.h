#pragma once

#include <string>

#include "hists/tables/table.h"

namespace ptop {

// What the terminal view and the text report both ask of a table.

inline bool IsCount(Measure measure) { return !IsShare(measure); }

// Whether a column of this measure is followed by its change.
inline bool ShowsChange(const Table& table, Measure measure) {
  return table.has_baseline && (measure == Measure::kOverhead || measure == Measure::kChildren);
}

// Of `+12.3min*`, or `+51.2ms/s*`.
inline int ChangeWidth(const Table& table, size_t event) {
  return table.comparisons[event].basis() == Basis::kRates ? 10 : 9;
}

// The event of a group that ranks the rows.
inline size_t RankingEvent(const Table& table) {
  return table.query.group_sort_index < table.events.size() ? table.query.group_sort_index : 0;
}

// How many rows, from `first` on, have no Self time and call only the next row's function.
size_t PassingCallers(const Table& table, size_t first);

// `Command / Symbol`.
inline std::string HierarchyTitle(const Query& query) {
  std::string title;
  for (const SortKey& key : query.keys) title += (title.empty() ? "" : " / ") + key.Title();
  return title;
}

}  // namespace ptop
