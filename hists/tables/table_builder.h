#pragma once

#include <string>
#include <utility>
#include <vector>

#include "hists/names/name_copier.h"
#include "hists/tables/row_set.h"
#include "hists/tables/table.h"

namespace ptop {

// Searches the names of functions, demangling each one once. One thread at a time, and one Names.
class NameSearch {
 public:
  bool Contains(const Names& names, FunctionId function, const std::string& substring);

 private:
  std::vector<std::string> demangled_;  // By function.
};

// Puts a table together from the rows of its events, and of their baselines.
class TableBuilder {
 public:
  // The table has its query, names, has_baseline and a place for each event.
  explicit TableBuilder(Table table);

  void Add(size_t depth, size_t event, RowList list);
  // The copier leads from the baseline's names to the table's.
  void AddBaseline(size_t depth, size_t event, const RowList& list, NameCopier& copier);
  // One for each event, in order.
  void AddComparison(Comparison comparison) { table_.comparisons.push_back(std::move(comparison)); }
  const Table& table() const { return table_; }
  // Filters and ranks.
  Table Finish(NameSearch& search) &&;

 private:
  struct Level {
    std::vector<Row> rows;
    IdentityIndex index;  // Built only when a second list comes.
  };

  // Where the row's figures start. It is added if it is new.
  uint32_t Place(size_t depth, Row row, NameCopier* copier);
  bool ReachesLimit(const Row& row) const;
  void Nest();

  Table table_;
  std::vector<Level> levels_;
};

}  // namespace ptop
