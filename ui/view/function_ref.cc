#include "ui/view/function_ref.h"

#include <fmt/format.h>

#include <algorithm>

#include "hists/query/sort_keys.h"
#include "ui/draw/line.h"
#include "ui/draw/short_name.h"

namespace ptop {
namespace {

FunctionRef RefOf(const Names& names, FrameId frame, const Query& query) {
  const FunctionId id = names[frame].function;
  const bool raw = query.name_style == NameStyle::kRaw;
  FunctionRef ref{.value = FunctionValue(names, frame, query),
                  .code = names.HashOf(id),
                  .symbol = std::string(names[names[id].symbol]),
                  .name = FunctionName(names, id, query.name_style),
                  .full_name = FunctionName(names, id, raw ? NameStyle::kRaw : NameStyle::kFull),
                  .module = names[names[id].module],
                  .function = names[id]};
  ref.function.module = {};
  ref.function.symbol = {};
  return ref;
}

}  // namespace

std::string FunctionRef::Description(int cells) const {
  for (const std::string& place : {module.path, module.name}) {
    std::string text = fmt::format("{}  in {}", name, place);
    if (!place.empty() && TextWidth(text) <= cells) return text;
  }
  return ShortName(name, cells);
}

std::optional<FunctionRef> FunctionAt(const Names& names, FrameId frame, const Query& query) {
  if (frame == kUnknownFrame || frame == kTruncatedFrame || frame == kPrunedFrame) return std::nullopt;
  return RefOf(names, frame, query);
}

bool RowHasKey(const Table& table, const Row& row, SortKey::Kind kind) {
  const std::vector<SortKey>& keys = table.query.keys;
  const auto end = table.query.hierarchy ? keys.begin() + row.depth + 1 : keys.end();
  return std::any_of(keys.begin(), end, [kind](const SortKey& key) { return key.kind == kind; });
}

std::optional<FunctionRef> FunctionOfRow(const Table& table, const Row& row) {
  using enum SortKey::Kind;
  for (const SortKey::Kind kind : {kSymbol, kSrcline, kAddress, kSymbolTo}) {
    if (RowHasKey(table, row, kind)) return FunctionAt(*table.names, row.frame, table.query);
  }
  return std::nullopt;
}

FunctionRef NeighbourOf(const FunctionRef& caller, const std::string& symbol, ElfAddress start, uint64_t size,
                        const Query& query) {
  Names names;
  const Function function{.module = names.Intern(caller.module),
                          .symbol = names.Intern(symbol),
                          .start = start,
                          .size = size,
                          .level = caller.function.level};
  return RefOf(names, names.Intern(Frame{.function = names.Intern(function)}), query);
}

std::vector<Namesake> NamesakesOf(const FunctionRef& shown, ProfileStore& store, size_t event,
                                  const Query& query) {
  const Table table = store.Snapshot(event, {.keys = {{.kind = SortKey::Kind::kSymbol}},
                                             .fields = {Field{}},
                                             .order = {Field{}},
                                             .rank_by_change = false,
                                             .side_by_side = false,
                                             .window = query.window,
                                             .filter = query.filter,
                                             .full_paths = query.full_paths,
                                             .split_namesakes = true,
                                             .parent_pattern = query.parent_pattern});
  std::vector<Namesake> namesakes;
  for (const Row& row : table.rows) {
    const double share = table.MeasureOf(row, Measure::kOverhead);
    if (share > 0 && FunctionValue(*table.names, row.frame, query) == shown.value)
      namesakes.push_back({RefOf(*table.names, row.frame, query), share});
  }
  return namesakes;
}

}  // namespace ptop
