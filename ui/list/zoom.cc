#include "ui/list/zoom.h"

#include <fmt/format.h>

#include <algorithm>

#include "ui/draw/figures.h"

namespace ptop {
namespace {

constexpr size_t kMostZoomChoices = 200;

std::string_view ZoomNoun(SortKey::Kind kind) {
  using enum SortKey::Kind;
  return kind == kDso ? "module" : kind == kPid ? "process" : kind == kTid ? "thread" : "cgroup";
}

bool ZoomOut(ViewModel& model, SortKey::Kind kind) {
  Query query = model.query();
  const auto removed =
      std::erase_if(query.filter.zooms, [kind](const Zoom& zoom) { return zoom.key.kind == kind; });
  return removed > 0 && model.SetQuery(std::move(query));
}

void ZoomIn(ViewModel& model, const Zoom& zoom) {
  Query query = model.query();
  query.filter.zooms.push_back(zoom);
  model.SetQuery(std::move(query));
}

Zoom ZoomOf(const Table& table, const Row& row, const SortKey& key) {
  return {key, table.ValueOf(row, key),
          fmt::format("{} {}", ZoomNoun(key.kind), Line(table.Cell(row, key)).Text())};
}

// The present query, as a flat list with these keys.
Query QueryBy(const ViewModel& model, std::vector<SortKey> keys) {
  Query query = model.query();
  query.keys = std::move(keys);
  query.fields = query.order = {Field{.measure = query.MainMeasure()}};
  query.hierarchy = false;
  query.percent_limit = 0;
  query.max_rows = 0;
  return query;
}

// One row for each value that the key has. This is much less work than splitting every row by it.
Table ValuesOf(ViewModel& model, const SortKey& key) {
  Query query = QueryBy(model, {key});
  query.children = false;
  query.fields = query.order = {Field{}};
  query.filter.symbol_substring.clear();
  return model.store().Snapshot(model.event(), query);
}

Menu ZoomChoices(ViewModel& model, const Row& row, const SortKey& key) {
  Menu menu{.title = fmt::format("Zoom into which {}?", ZoomNoun(key.kind))};
  const Table split = PartsOfRow(model, row, {key});
  for (const Row& part : split.rows) {
    menu.items.push_back({ShareText(split.MeasureOf(part, split.query.order.front().measure)),
                          split.Cell(part, key),
                          [&model, zoom = ZoomOf(split, part, key)] { ZoomIn(model, zoom); }});
    if (menu.items.size() == kMostZoomChoices) break;
  }
  if (menu.items.empty())
    model.Say(fmt::format("The stacks that are kept do not tell this row's {}.", ZoomNoun(key.kind)));
  return menu;
}

}  // namespace

Table PartsOfRow(ViewModel& model, const Row& row, const std::vector<SortKey>& keys) {
  const Table& table = model.table();
  std::vector<SortKey> shared = table.query.keys;
  if (table.query.hierarchy) shared.resize(row.depth + 1);
  Query query = QueryBy(model, shared);
  query.keys.insert(query.keys.end(), keys.begin(), keys.end());
  Table parts = model.store().Snapshot(model.event(), query);
  std::erase_if(parts.rows, [&](const Row& part) {
    return std::ranges::any_of(
        shared, [&](const SortKey& key) { return parts.ValueOf(part, key) != table.ValueOf(row, key); });
  });
  return parts;
}

void ToggleZoom(ViewModel& model, Navigator& navigator, const Row* row, SortKey::Kind kind) {
  if (ZoomOut(model, kind) || row == nullptr) return;
  const SortKey key{.kind = kind};
  if (RowHasKey(model.table(), *row, kind)) return ZoomIn(model, ZoomOf(model.table(), *row, key));
  Query by_key = QueryBy(model, {key});
  if (const Status served = model.source().Serve(by_key); !served.ok()) return model.Say(MessageOf(served));
  if (const Table values = ValuesOf(model, key); values.rows.size() == 1)
    return ZoomIn(model, ZoomOf(values, values.rows.front(), key));
  Menu menu = ZoomChoices(model, *row, key);
  if (menu.items.size() == 1) menu.items.front().action();
  if (menu.items.size() > 1) navigator.Ask(std::move(menu));
}

void ToggleKernelZoom(ViewModel& model) {
  const SortKey key{.kind = SortKey::Kind::kLevel};
  if (ZoomOut(model, key.kind) || model.table().events.empty()) return;
  const Table levels = ValuesOf(model, key);
  for (const Row& row : levels.rows) {
    if (levels.LevelMark(row, {.kind = SortKey::Kind::kSymbol}) == 'k') {
      return ZoomIn(model, {key, levels.ValueOf(row, key), "kernel"});
    }
  }
  model.Say("None of these samples is in the kernel.");
}

}  // namespace ptop
