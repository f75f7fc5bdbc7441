#include "tests/system/recordings/report_rows.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

// A home of its own keeps out the user's config and perf's cache of binaries.
Outcome RunReportOf(const std::string& program, const std::string& path, const std::string& options) {
  const TempDir home;
  return RunShell(fmt::format("HOME='{}' DEBUGINFOD_URLS= '{}' report -f -i '{}' --no-group --no-inline {}",
                              home.path(), program, path, options));
}

void AddReportedRow(const std::vector<std::string>& cells, const ReportedRow& row, ReportedRows& rows) {
  std::string name;
  for (const std::string& cell : cells) name += (name.empty() ? "" : "|") + cell;
  ReportedRow& sum = rows[name];
  sum = {sum.samples + row.samples, sum.period + row.period, sum.children + row.children};
}

}  // namespace

std::vector<ReportedRows> RowsByPtop(const std::string& path, const std::string& keys,
                                     const std::string& options) {
  const Outcome outcome = RunReportOf(PtopPath(), path, fmt::format("--format json -s {} {}", keys, options));
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  std::vector<ReportedRows> tables;
  if (outcome.status != 0) return tables;
  const auto report = nlohmann::json::parse(outcome.out);
  for (const nlohmann::json& event : report.at("events")) {
    ReportedRows rows;
    for (const nlohmann::json& row : event.at("rows")) {
      std::vector<std::string> cells;
      for (const std::string_view key : Split(keys, ',')) {
        const nlohmann::json& cell = row.at(std::string(key));
        cells.push_back(cell.is_string() ? cell.get<std::string>() : cell.dump());
      }
      AddReportedRow(cells, {row.at("samples"), row.at("period"), row.value("overhead_children", 0.0)}, rows);
    }
    if (!rows.empty()) tables.push_back(rows);
  }
  return tables;
}

std::vector<ReportedRows> RowsByPerf(const std::string& path, const std::string& keys,
                                     const std::string& options) {
  const bool children = options.find("--no-children") == std::string::npos;
  const size_t measures = children ? 3 : 2;
  const Outcome outcome = RunReportOf(
      "perf", path,
      fmt::format("--stdio -g none -t '\t' -w 90,90,90,90,90,90,90,90 -s {0} -F sample,period,{1}{0} {2}",
                  keys, children ? "overhead_children," : "", options));
  std::vector<ReportedRows> tables;
  for (const std::string_view line : Split(outcome.out, '\n')) {
    if (line.starts_with("# Samples:")) tables.emplace_back();
    std::vector<std::string> cells;
    for (std::string_view cell : Split(line, '\t')) {
      cell = Trim(cell);
      // perf 6.1 names a cache level twice: "L1 or L1 hit".
      if (const size_t at = cell.find(" or ");
          at != cell.npos && cell.substr(at + 4).starts_with(cell.substr(0, at)))
        cell.remove_prefix(at + 4);
      cells.emplace_back(cell.starts_with("[.] ") || cell.starts_with("[k] ") ? cell.substr(4) : cell);
    }
    if (line.starts_with('#') || cells.size() <= measures) continue;
    cells.resize(measures + Split(keys, ',').size());  // perf adds a column of its own after the symbol.
    AddReportedRow({cells.begin() + measures, cells.end()},
                   {std::stoull(cells[0]), std::stoull(cells[1]), children ? std::stod(cells[2]) : 0},
                   tables.back());
  }
  std::erase(tables, ReportedRows());
  return tables;
}

ReportedRow TotalOfRows(const ReportedRows& rows) {
  ReportedRow total;
  for (const auto& [name, row] : rows) total = {total.samples + row.samples, total.period + row.period};
  return total;
}

std::map<std::string, uint64_t> SamplesOfRows(const ReportedRows& rows) {
  std::map<std::string, uint64_t> samples;
  for (const auto& [name, row] : rows) samples[name] = row.samples;
  return samples;
}

}  // namespace ptop
