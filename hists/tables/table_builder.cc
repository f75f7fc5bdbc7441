#include "hists/tables/table_builder.h"

#include <algorithm>
#include <utility>

#include "base/search.h"
#include "hists/tables/ranking.h"

namespace ptop {

bool NameSearch::Contains(const Names& names, FunctionId function, const std::string& substring) {
  const std::string_view symbol = names[names[function].symbol];
  const bool reads_as_it_is =
      !symbol.empty() && !LooksMangled(symbol) && names[names[function].module].language != "ada";
  if (reads_as_it_is) return ContainsSmartCase(symbol, substring);
  if (IndexOf(function) >= demangled_.size()) demangled_.resize(IndexOf(function) + 1);
  std::string& name = demangled_[IndexOf(function)];
  if (name.empty()) name = FunctionName(names, function);
  return ContainsSmartCase(name, substring);
}

TableBuilder::TableBuilder(Table table)
    : table_(std::move(table)),
      levels_(table_.query.hierarchy ? std::max<size_t>(table_.query.keys.size(), 1) : 1) {
  if (table_.has_baseline) table_.baseline_events.resize(table_.events.size());
}

uint32_t TableBuilder::Place(size_t depth, Row row, NameCopier* copier) {
  Level& level = levels_[depth];
  if (level.index.empty()) {
    level.index.reserve(level.rows.size());
    for (const Row& known : level.rows) level.index.emplace(static_cast<uint64_t>(known.id), known.figures);
  }
  const auto [place, added] = level.index.try_emplace(static_cast<uint64_t>(row.id), table_.figures.size());
  if (!added) return place->second;
  if (copier != nullptr) {
    row.context = copier->Copy(row.context);
    row.frame = copier->Copy(row.frame);
    row.parent = copier->Copy(row.parent);
    row.caller = {};
  }
  row.depth = depth;
  row.figures = place->second;
  level.rows.push_back(row);
  table_.figures.resize(table_.figures.size() + table_.events.size());
  return row.figures;
}

void TableBuilder::Add(size_t depth, size_t event, RowList list) {
  table_.events[event] = std::move(list.event);
  if (table_.events.size() == 1) {
    for (Row& row : list.rows) {
      row.depth = depth;
      row.figures += table_.figures.size();
    }
    levels_[depth].rows = std::move(list.rows);
    if (table_.figures.empty()) table_.figures.swap(list.figures);
    table_.figures.insert(table_.figures.end(), list.figures.begin(), list.figures.end());
    return;
  }
  for (const Row& row : list.rows) {
    const uint32_t place = Place(depth, row, nullptr);
    table_.figures[place + event] = list.figures[row.figures];
  }
}

void TableBuilder::AddBaseline(size_t depth, size_t event, const RowList& list, NameCopier& copier) {
  table_.baseline_events[event] = list.event;
  for (const Row& row : list.rows) {
    const uint32_t place = Place(depth, row, &copier);
    table_.baseline_figures.resize(table_.figures.size());
    table_.baseline_figures[place + event] = list.figures[row.figures];
  }
}

bool TableBuilder::ReachesLimit(const Row& row) const {
  const Measure measure = table_.query.MainMeasure();
  for (size_t event = 0; event < table_.events.size(); ++event) {
    const double share =
        std::max(table_.MeasureOf(row, measure, event), table_.BaselineShareOf(row, measure, event));
    // A row of exactly the limit must not fall to rounding.
    if (share >= table_.query.percent_limit - 1e-9) return true;
  }
  return false;
}

void TableBuilder::Nest() {
  const Query& query = table_.query;
  const Likeness likeness(query, table_.has_baseline ? Matching::kByName : Matching::kAsShown);
  std::vector<absl::flat_hash_map<RowId, std::vector<Row>>> below(levels_.size());
  for (size_t depth = 1; depth < levels_.size(); ++depth) {
    const std::vector<SortKey> outer = InFixedOrder(std::span(query.keys).first(depth));
    for (const Row& row : levels_[depth].rows)
      below[depth - 1][RowIdOf(*table_.names, outer, SubjectOf(row), likeness)].push_back(row);
  }
  std::vector<Row> to_list(levels_.front().rows.rbegin(), levels_.front().rows.rend());
  while (!to_list.empty() && (query.max_rows == 0 || table_.rows.size() < query.max_rows)) {
    const Row& row = table_.rows.emplace_back(to_list.back());
    to_list.pop_back();
    if (const auto rows = below[row.depth].find(row.id); rows != below[row.depth].end())
      to_list.insert(to_list.end(), rows->second.rbegin(), rows->second.rend());
  }
}

Table TableBuilder::Finish(NameSearch& search) && {
  const Query& query = table_.query;
  const std::string& substring = query.filter.symbol_substring;
  if (table_.has_baseline) table_.baseline_figures.resize(table_.figures.size());
  for (Level& level : levels_) {
    if (query.percent_limit > 0)
      std::erase_if(level.rows, [this](const Row& row) { return !ReachesLimit(row); });
    if (!substring.empty() && FiltersFinishedRows(query)) {
      const Names& names = *table_.names;
      std::erase_if(level.rows, [&](const Row& row) {
        return !search.Contains(names, names[row.frame].function, substring);
      });
    }
    Rank(table_, level.rows, levels_.size() == 1 ? query.max_rows : 0);
  }
  if (levels_.size() == 1) {
    table_.rows = std::move(levels_.front().rows);
  } else {
    Nest();
  }
  return std::move(table_);
}

}  // namespace ptop
