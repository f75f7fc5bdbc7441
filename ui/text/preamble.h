#pragma once

#include <span>
#include <string>

#include "hists/profile_source.h"
#include "hists/tables/table.h"

namespace ptop {

// The `#` lines at the top of a report, and those above each of its tables.
std::string ReportPreamble(const SourceState& state, const Query& query, std::span<const Table> tables);
std::string TablePreamble(const Table& table, bool weighted);

}  // namespace ptop
