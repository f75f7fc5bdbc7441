#include "formats/html/page_comparison.h"

#include <nlohmann/json.hpp>
#include <vector>

#include "hists/tables/change_text.h"

namespace ptop {
namespace {

int PageVerdict(const Comparison& comparison, RowId row, Measure measure, const PageFigures& figures) {
  const auto weight = [&figures](PageFigure samples, PageFigure period) {
    return Weight{static_cast<double>(figures[samples]), static_cast<double>(figures[period])};
  };
  const Change change =
      comparison.Of(row, measure, weight(kPageOldSamples, kPageOldPeriod), weight(kPageSamples, kPagePeriod));
  return !change.significant ? 0 : change.grew() ? 1 : -1;
}

}  // namespace

nlohmann::json PageComparison(const Table& table, std::span<const PageFunctionSums> sums,
                              PageFunctions& functions) {
  const Comparison& comparison = table.comparisons.front();
  // A row's id leads to its spread among runs.
  std::vector<RowId> rows(sums.size());
  for (const Row& row : table.rows) {
    const uint32_t function = functions.Add(*table.names, row.frame);
    if (function < rows.size()) rows[function] = row.id;
  }
  const auto verdicts = [&](Measure measure, PageFigures PageFunctionSums::*figures) {
    return PageColumn(sums, [&](const PageFunctionSums& sum) {
      return PageVerdict(comparison, rows[&sum - sums.data()], measure, sum.*figures);
    });
  };
  return {{"basis", BasisName(comparison.basis())},
          {"lead", TotalChangeText(comparison)},
          {"compared_by", BasisText(comparison)},
          {"scale", comparison.AmountOf(comparison.after(), 1)},
          {"old_scale", comparison.AmountOf(comparison.before(), 1)},
          {"verdicts",
           {{"total", verdicts(Measure::kChildren, &PageFunctionSums::total)},
            {"self", verdicts(Measure::kOverhead, &PageFunctionSums::self)}}}};
}

}  // namespace ptop
