#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>

#include "formats/html/page_stacks.h"
#include "hists/tables/table.h"

namespace ptop {

// As comparison.js reads it: what is compared, the total's change, and a verdict on each function's Self and
// Children. `table` has one event, its baseline, and a row for each function.
nlohmann::json PageComparison(const Table& table, std::span<const PageFunctionSums> sums,
                              PageFunctions& functions);

}  // namespace ptop
