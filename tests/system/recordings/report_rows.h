#pragma once

#include <cstdint>
#include <map>
#include <ostream>
#include <string>
#include <vector>

namespace ptop {

struct ReportedRow {
  uint64_t samples = 0;
  uint64_t period = 0;
  double children = 0;

  bool operator==(const ReportedRow&) const = default;
  friend void PrintTo(const ReportedRow& row, std::ostream* out) {
    *out << row.samples << " samples, period " << row.period << ", children " << row.children;
  }
};

// By the values of the sort keys, with `|` between them.
using ReportedRows = std::map<std::string, ReportedRow>;

// One for each event that has rows. `keys` is as for -s, with full names; `options` are words for the shell.
std::vector<ReportedRows> RowsByPtop(const std::string& path, const std::string& keys,
                                     const std::string& options = "--no-children");
std::vector<ReportedRows> RowsByPerf(const std::string& path, const std::string& keys,
                                     const std::string& options = "--no-children");

ReportedRow TotalOfRows(const ReportedRows& rows);
std::map<std::string, uint64_t> SamplesOfRows(const ReportedRows& rows);

}  // namespace ptop
