#include "hists/regressions.h"

#include <array>
#include <map>
#include <utility>

#include "base/safe_text.h"

namespace ptop {
namespace {

// Nameless code is known only by its address, which a new build changes. So it counts by module.
std::vector<std::pair<std::string, Change>> SelfChanges(const Table& table, const Table& by_module) {
  std::vector<std::pair<std::string, Change>> changes;
  std::map<std::string, std::array<Weight, 2>> nameless;
  const Names& names = *table.names;
  for (const Row& row : table.rows) {
    const Function& function = names.FunctionOf(row.frame);
    if (function.symbol != StringId{} || function.module == ModuleId{}) {
      const Change change = table.ChangeOf(row, Measure::kOverhead);
      if (change.significant) changes.emplace_back(table.Cell(row, table.query.keys.front()), change);
      continue;
    }
    std::array<Weight, 2>& sides = nameless[SafeText(names[function.module].name)];
    sides[0] += {table.baseline_figures[row.figures].samples, table.baseline_figures[row.figures].period};
    sides[1] += {table.FiguresOf(row).samples, table.FiguresOf(row).period};
  }
  for (const Row& row : by_module.rows) {
    const auto found = nameless.find(by_module.Cell(row, by_module.query.keys.front()));
    if (found == nameless.end()) continue;
    const auto& [module, sides] = *found;
    changes.emplace_back("the nameless code of " + module,
                         by_module.comparisons.front().Of(row.id, Measure::kOverhead, sides[0], sides[1]));
  }
  return changes;
}

}  // namespace

StatusOr<std::vector<Regression>> FindRegressions(ProfileStore& store, const Query& query, double percent) {
  const auto table_by = [&](SortKey::Kind key, size_t event) {
    // What a filter leaves out is no part of the total here: it would fail the gate for others' work.
    return store.Snapshot(event, {.keys = {{.kind = key}},
                                  .basis = query.basis,
                                  .side_by_side = false,
                                  .filter = query.filter,
                                  .relative = true,
                                  .name_style = query.name_style,
                                  .parent_pattern = query.parent_pattern});
  };
  std::vector<Regression> regressions;
  bool any_compared = false;
  for (size_t event = 0; event < store.events().size(); ++event) {
    const Table table = table_by(SortKey::Kind::kSymbol, event);
    const Comparison& comparison = table.comparisons.front();
    any_compared |= !comparison.before().whole.empty() && !comparison.after().whole.empty();
    auto changes = SelfChanges(table, table_by(SortKey::Kind::kDso, event));
    changes.emplace(changes.begin(), "the total", comparison.total());
    for (auto& [what, change] : changes) {
      if (change.significant && change.of_total > percent)
        regressions.push_back({std::move(what), comparison.after().description, change});
    }
  }
  if (!any_compared)
    return Failure(
        "--fail-above has nothing to judge: no event has samples on both sides, under the filters");
  return regressions;
}

}  // namespace ptop
