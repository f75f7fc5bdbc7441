#pragma once

#include <vector>

#include "hists/tables/table.h"

namespace ptop {

// Puts rows, whose figures are in the table, in its query's order, and keeps `max_rows` unless that is zero.
// Of rows that tie, a caller stands above its callee.
void Rank(const Table& table, std::vector<Row>& rows, size_t max_rows);

}  // namespace ptop
