#include "ui/table_shape.h"

#include <algorithm>

namespace ptop {
namespace {

// A caller is still folded if it has a stray sample of its own, or a few in other callees.
constexpr double kMostSelfOfPassingCaller = 0.001;
constexpr double kLeastPassedOn = 0.98;
// Rows this heavy cannot but be on the same stacks, in whatever order they rank.
constexpr double kPercentOfNearlyAll = 90;

// As its latest stack has it.
bool IsCalledBy(const Table& table, const Row& callee, const Row& caller) {
  const Row calling{.context = callee.context, .frame = callee.caller, .parent = callee.parent};
  const auto is_same = [&](const SortKey& key) {
    return table.ValueOf(calling, key) == table.ValueOf(caller, key);
  };
  return callee.caller != kUnknownFrame &&
         std::all_of(table.query.keys.begin(), table.query.keys.end(), is_same);
}

// Only then do callers stand right above their callees.
bool RanksByChildren(const Table& table) {
  const Query& query = table.query;
  return query.children && !query.hierarchy && !table.has_baseline && table.events.size() == 1 &&
         !query.order.empty() && query.order.front() == Field{.measure = Measure::kChildren};
}

}  // namespace

size_t PassingCallers(const Table& table, size_t first) {
  if (!RanksByChildren(table)) return 0;
  const double whole = table.FiguresOf(table.rows[first]).children_period;
  size_t next = first + 1;
  for (; next < table.rows.size(); ++next) {
    const Row& caller = table.rows[next - 1];
    const Row& callee = table.rows[next];
    if (table.FiguresOf(caller).period > whole * kMostSelfOfPassingCaller ||
        table.FiguresOf(callee).children_period < whole * kLeastPassedOn)
      break;
    // Equal figures may be chance.
    if (table.MeasureOf(callee, Measure::kChildren) < kPercentOfNearlyAll &&
        !IsCalledBy(table, callee, caller))
      break;
  }
  return next - first - 1;
}

}  // namespace ptop
