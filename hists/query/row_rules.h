#pragma once

#include <string>
#include <vector>

#include "hists/query/query.h"
#include "hists/query/sort_keys.h"

namespace ptop {

// The part of a query that decides which rows a stack counts for. Queries with equal rules share their
// rows; the rest of a query only picks among those and ranks them.
struct RowRules {
  std::vector<SortKey> keys;
  Filter filter;
  Likeness likeness;
  bool inline_frames = false;
  bool levels = false;  // Self is split into system, user and guest parts.
  bool guests = false;
  bool waits = false;          // Waits are counted, and the longest is kept.
  std::string parent_pattern;  // Empty unless a key or the filter asks for parents.
  std::string ignore_callees_pattern;

  bool operator==(const RowRules&) const = default;
  bool HasLineKey() const;
  // Self goes to the function that code was inlined into, so a plain Self table is the same without it.
  bool InliningChangesRows(bool children) const {
    return children || HasLineKey() || !parent_pattern.empty() || !ignore_callees_pattern.empty();
  }
  // Whether debug info must be asked about a stack's addresses before it can be counted.
  bool NeedsDebugInfo() const { return inline_frames || HasLineKey(); }
};

// For trees and exports, which apply all of the query to each stack.
RowRules StackRulesOf(const Query& query, Matching matching);
// For a table, or for each level of a hierarchy, outermost first.
std::vector<RowRules> TableRulesOf(const Query& query, Matching matching);
// Whether TableRulesOf leaves the symbol substring to be tested on the finished rows.
bool FiltersFinishedRows(const Query& query);

}  // namespace ptop
