#include "hists/tables/run_spreads.h"

#include <algorithm>

#include "hists/tables/row_set.h"

namespace ptop {

void RunSpreads::AddRun(const Comparison& comparison, Side side, std::span<const RowList> levels) {
  const TableEvent& event = levels.front().event;
  const ComparedSide run{.whole = {event.samples, event.period}, .seconds = event.seconds};
  const auto add = [&](double period, Sums& sums) {
    sums.amount[side].Add(comparison.AmountOf(run, period));
    sums.share[side].Add(PercentOf(period, event.period));
  };
  ++runs_[side];
  add(event.period, total_);
  for (const RowList& list : levels) {
    for (const Row& row : list.rows) {
      RowSums& sums = rows_[row.id];
      add(list.figures[row.figures].period, sums.self);
      add(list.figures[row.figures].children_period, sums.children);
    }
  }
}

RunSpread RunSpreads::Of(RowId row, Measure measure) const {
  const auto found = rows_.find(row);
  if (found == rows_.end()) return {};
  return SpreadOf(measure == Measure::kChildren ? found->second.children : found->second.self);
}

std::array<double, 2> RunSpreads::RelativeVariances(const std::array<Moments, 2>& sides) const {
  std::array<double, 2> variances{};
  for (const Side side : {kBefore, kAfter}) {
    const double runs = runs_[side];
    const auto [sum, squares] = sides[side];
    if (runs > 1 && sum > 0)
      variances[side] = std::max(runs * squares / (sum * sum) - 1, 0.0) * runs / (runs - 1);
  }
  if (runs_[kBefore] < 2) variances[kBefore] = variances[kAfter];
  if (runs_[kAfter] < 2) variances[kAfter] = variances[kBefore];
  return variances;
}

}  // namespace ptop
