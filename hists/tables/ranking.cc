#include "hists/tables/ranking.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "hists/names/identity.h"
#include "hists/query/sort_keys.h"

namespace ptop {
namespace {

// A number for each row; the smaller comes first.
using Criterion = std::vector<uint64_t>;

// Doubles that are not negative are ordered as their bits are.
uint64_t LargestFirst(double value) { return ~std::bit_cast<uint64_t>(std::abs(value)); }

template <typename Number>
Criterion CriterionOf(const std::vector<Row>& rows, Number number) {
  Criterion criterion(rows.size());
  std::transform(rows.begin(), rows.end(), criterion.begin(), number);
  return criterion;
}

Criterion ByText(const Table& table, const std::vector<Row>& rows, const SortKey& key) {
  // Each distinct value is written once.
  IdentityIndex places;
  std::vector<std::pair<std::string, uint32_t>> texts;
  Criterion criterion = CriterionOf(rows, [&](const Row& row) {
    const auto [place, added] = places.try_emplace(table.ValueOf(row, key), texts.size());
    if (added) texts.emplace_back(table.Cell(row, key), place->second);
    return place->second;
  });
  std::sort(texts.begin(), texts.end());
  std::vector<uint32_t> ranks(texts.size());
  for (size_t i = 0; i < texts.size(); ++i) ranks[texts[i].second] = i;
  for (uint64_t& number : criterion) number = ranks[number];
  return criterion;
}

Criterion ByKey(const Table& table, const std::vector<Row>& rows, const SortKey& key) {
  if (!KeyRank(*table.names, key, {})) return ByText(table, rows, key);
  return CriterionOf(rows,
                     [&](const Row& row) { return KeyRank(*table.names, key, SubjectOf(row)).value_or(0); });
}

void AddMeasure(const Table& table, const std::vector<Row>& rows, Measure measure,
                std::vector<Criterion>& criteria) {
  const bool by_change = table.has_baseline && table.query.rank_by_change &&
                         (measure == Measure::kOverhead || measure == Measure::kChildren);
  std::vector<size_t> events(table.events.size());
  std::iota(events.begin(), events.end(), 0);
  std::stable_partition(events.begin(), events.end(),
                        [&](size_t event) { return event == table.query.group_sort_index; });
  for (const size_t event : events) {
    if (by_change) {
      criteria.push_back(CriterionOf(
          rows, [&](const Row& row) { return LargestFirst(table.ChangeOf(row, measure, event).amount()); }));
    }
    criteria.push_back(CriterionOf(
        rows, [&](const Row& row) { return LargestFirst(table.MeasureOf(row, measure, event)); }));
  }
}

std::vector<Criterion> CriteriaOf(const Table& table, const std::vector<Row>& rows) {
  std::vector<Field> order = table.query.order;
  if (order.empty()) order.push_back({.measure = table.query.MainMeasure()});
  std::vector<Criterion> criteria;
  for (const Field& field : order) {
    if (field.is_key) {
      const bool shown = !table.query.hierarchy || field.key == rows.front().depth;
      if (shown) criteria.push_back(ByKey(table, rows, table.query.keys[field.key]));
      continue;
    }
    AddMeasure(table, rows, field.measure, criteria);
    if (field.measure == Measure::kChildren)
      criteria.push_back(CriterionOf(rows, [](const Row& row) { return row.callers; }));
  }
  criteria.push_back(CriterionOf(rows, [](const Row& row) { return static_cast<uint64_t>(row.id); }));
  return criteria;
}

}  // namespace

void Rank(const Table& table, std::vector<Row>& rows, size_t max_rows) {
  if (rows.empty()) return;
  const std::vector<Criterion> criteria = CriteriaOf(table, rows);
  // The first two criteria settle most pairs, so they travel with the row's index.
  struct Place {
    uint64_t first;
    uint64_t second;
    uint32_t row;
  };
  std::vector<Place> places(rows.size());
  const Criterion& second = criteria[std::min<size_t>(1, criteria.size() - 1)];
  for (uint32_t row = 0; row < rows.size(); ++row) places[row] = {criteria.front()[row], second[row], row};
  const auto before = [&criteria](const Place& a, const Place& b) {
    if (a.first != b.first) return a.first < b.first;
    if (a.second != b.second) return a.second < b.second;
    for (size_t i = 2; i < criteria.size(); ++i) {
      if (criteria[i][a.row] != criteria[i][b.row]) return criteria[i][a.row] < criteria[i][b.row];
    }
    return false;
  };
  if (max_rows != 0 && max_rows < places.size()) {
    std::nth_element(places.begin(), places.begin() + max_rows, places.end(), before);
    places.resize(max_rows);
  }
  std::sort(places.begin(), places.end(), before);
  std::vector<Row> ranked;
  ranked.reserve(places.size());
  for (const Place& place : places) ranked.push_back(rows[place.row]);
  rows = std::move(ranked);
}

}  // namespace ptop
