#pragma once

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
  // For the row that stands for a run of callers: how many, and the cells of the last.
  int callers = 0;
  std::vector<std::string> last_cells;
  bool in_run = false;  // It stands under such a row.
};

}  // namespace ptop
