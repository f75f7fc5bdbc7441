#include "ui/text/table_cut.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace ptop {
namespace {

constexpr size_t kRowsOfCutTable = 100;
// Callers may fill those rows, so a function with this much Self stays too.
constexpr double kSelfPercentNeverCut = 1;
constexpr double kMainBranchPercent = 10;

double LargestShare(const Table& table, const Row& row, Measure measure) {
  double share = 0;
  for (size_t event = 0; event < table.events.size(); ++event)
    share = std::max(share, table.MeasureOf(row, measure, event));
  return share;
}

}  // namespace

size_t CutToHeaviestRows(Table& table) {
  std::vector<size_t> ranked(table.rows.size());
  std::iota(ranked.begin(), ranked.end(), 0);
  // A comparison's own order has what changed most at the top.
  if (!table.has_baseline || table.query.hierarchy) {
    std::vector<double> shares;
    shares.reserve(table.rows.size());
    for (const Row& row : table.rows) shares.push_back(LargestShare(table, row, table.query.MainMeasure()));
    std::stable_sort(ranked.begin(), ranked.end(), [&](size_t a, size_t b) { return shares[a] > shares[b]; });
  }
  std::vector<bool> is_heavy(ranked.size());
  for (size_t rank = 0; rank < std::min(ranked.size(), kRowsOfCutTable); ++rank)
    is_heavy[ranked[rank]] = true;
  std::vector<Row> kept;
  for (size_t i = 0; i < table.rows.size(); ++i) {
    if (is_heavy[i] || LargestShare(table, table.rows[i], Measure::kOverhead) >= kSelfPercentNeverCut)
      kept.push_back(table.rows[i]);
  }
  table.rows.swap(kept);
  return kept.size() - table.rows.size();
}

CallGraphStyle MainBranchesOf(CallGraphStyle style) {
  // A fractal graph's threshold is a share of the parent already.
  style.min_percent = style.drawing == CallGraphStyle::Drawing::kFractal ? kMainBranchPercent : 100;
  style.kept_percent_of_tree = kMainBranchPercent;
  return style;
}

}  // namespace ptop
