#pragma once

#include <cstddef>

#include "hists/tables/table.h"

namespace ptop {

// A table whose text would be longer than this is cut, unless the user says how much to print.
inline constexpr size_t kLongestUncutText = 1000;
// What all call graphs of a cut table may take together.
inline constexpr size_t kGraphLinesOfCutTable = 300;

// Keeps the heaviest rows, in their order, and says how many went.
size_t CutToHeaviestRows(Table& table);
// For the trees under those rows: only their main branches.
CallGraphStyle MainBranchesOf(CallGraphStyle style);

}  // namespace ptop
