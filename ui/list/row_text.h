#pragma once

#include <span>
#include <string>
#include <vector>

#include "hists/tables/table.h"

namespace ptop {

// One row, as the columns need it.
struct RowText {
  const Row* row = nullptr;
  char fold_mark = ' ';
  std::vector<std::string> cells;  // One for each of the query's keys.
  std::vector<float> trend;
};

// Writes the cells of rows that are shown together. Overloads among them get their parameters, as all names
// do with `full_names`.
void WriteCells(const Table& table, bool full_names, std::span<RowText> rows);

}  // namespace ptop
