#include "hists/query/row_rules.h"

#include <algorithm>

namespace ptop {

bool RowRules::HasLineKey() const {
  return std::any_of(keys.begin(), keys.end(), [](const SortKey& key) { return IsLineKey(key.kind); }) ||
         std::any_of(filter.zooms.begin(), filter.zooms.end(),
                     [](const Zoom& zoom) { return IsLineKey(zoom.key.kind); });
}

RowRules StackRulesOf(const Query& query, Matching matching) {
  const std::vector<Zoom>& zooms = query.filter.zooms;
  const bool parents = HasKey(query.keys, SortKey::Kind::kParent) || query.filter.exclude_other ||
                       std::any_of(zooms.begin(), zooms.end(),
                                   [](const Zoom& zoom) { return zoom.key.kind == SortKey::Kind::kParent; });
  const bool guests = query.Shows(Measure::kGuestSystem) || query.Shows(Measure::kGuestUser);
  return {.keys = InFixedOrder(query.keys),
          .filter = query.filter,
          .likeness = Likeness(query, matching),
          .inline_frames = query.inline_frames,
          .levels = guests || query.Shows(Measure::kSystem) || query.Shows(Measure::kUser),
          .guests = guests,
          .waits = query.Shows(Measure::kWaits) || query.Shows(Measure::kLongest),
          .parent_pattern = parents ? query.parent_pattern : "",
          .ignore_callees_pattern = query.ignore_callees_pattern};
}

bool FiltersFinishedRows(const Query& query) {
  return HasKey(query.keys, SortKey::Kind::kSymbol) && !query.hierarchy && !query.relative;
}

std::vector<RowRules> TableRulesOf(const Query& query, Matching matching) {
  RowRules rules = StackRulesOf(query, matching);
  if (FiltersFinishedRows(query)) rules.filter.symbol_substring.clear();
  rules.inline_frames &= rules.InliningChangesRows(query.children);
  std::vector<RowRules> levels(query.hierarchy ? std::max<size_t>(query.keys.size(), 1) : 1, rules);
  for (size_t depth = 0; depth + 1 < levels.size(); ++depth)
    levels[depth].keys = InFixedOrder(std::span(query.keys).first(depth + 1));
  return levels;
}

}  // namespace ptop
