#include "ui/list/row_text.h"

#include <absl/container/flat_hash_map.h>

namespace ptop {
namespace {

void AddParameters(const Table& table, size_t key, bool to_all, std::span<RowText> rows) {
  const auto function_of = [&](const RowText& row) { return (*table.names)[row.row->frame].function; };
  const auto symbol_of = [&](const RowText& row) { return (*table.names)[function_of(row)].symbol; };
  absl::flat_hash_map<std::string, std::pair<StringId, bool>> overloaded;  // By plain name.
  for (const RowText& row : rows) {
    auto& [symbol, differs] = overloaded.try_emplace(row.cells[key], symbol_of(row), false).first->second;
    differs |= symbol != symbol_of(row);
  }
  for (RowText& row : rows) {
    std::string& cell = row.cells[key];
    if (cell.empty() || !(to_all || overloaded[cell].second)) continue;
    const std::string plain = FunctionName(*table.names, function_of(row));
    if (cell.starts_with(plain)) {
      cell.replace(0, plain.size(), FunctionName(*table.names, function_of(row), NameStyle::kFull));
    }
  }
}

}  // namespace

void WriteCells(const Table& table, bool full_names, std::span<RowText> rows) {
  const Query& query = table.query;
  for (RowText& row : rows) row.cells.resize(query.keys.size());
  for (size_t key = 0; key < query.keys.size(); ++key) {
    for (RowText& row : rows) {
      if (!query.hierarchy || row.row->depth == key) row.cells[key] = table.Cell(*row.row, query.keys[key]);
    }
    if (query.keys[key].kind == SortKey::Kind::kSymbol && query.name_style == NameStyle::kPlain) {
      AddParameters(table, key, full_names, rows);
    }
  }
}

}  // namespace ptop
