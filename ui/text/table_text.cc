#include "ui/text/table_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "hists/stacks/tally.h"
#include "hists/tables/change_text.h"
#include "ui/draw/figures.h"
#include "ui/draw/line.h"
#include "ui/table_shape.h"
#include "ui/text/separated_text.h"

namespace ptop {
namespace {

constexpr size_t kTextShareWidth = 8;
constexpr size_t kTextCountWidth = 12;
constexpr size_t kTextTaskIdWidth = 7;
constexpr size_t kTextIndent = 3;
// A longer cell sticks out, so that one huge name does not pad every row.
constexpr size_t kWidestTextColumn = 100;
constexpr std::string_view kTextGap = "  ";

size_t SpareCells(std::string_view text, size_t width) {
  return width - std::min<size_t>(width, TextWidth(text));
}

std::string CutToCells(const std::string& text, size_t width) {
  if (static_cast<size_t>(TextWidth(text)) <= width) return text;
  Line kept;
  const Line line(text);
  for (size_t i = 0; i < width; ++i) {
    const bool cuts_wide_character = i + 1 == width && line.cells()[width].glyph == 0;
    if (line.cells()[i].glyph != 0 && !cuts_wide_character) kept.Repeat(line.cells()[i].glyph, 1);
  }
  return kept.Text();
}

}  // namespace

TableText::TableText(const Table& table, const TextStyle& style) : table_(table), style_(style) {
  const Query& query = table.query;
  for (size_t i = 0; i < query.fields.size(); ++i) {
    const Field& field = query.fields[i];
    const size_t chosen_width = i < style.column_widths.size() ? style.column_widths[i] : 0;
    if (!field.is_key) {
      AddMeasure(field.measure, chosen_width);
    } else if (!query.hierarchy) {
      AddKey(query.keys[field.key], chosen_width);
    }
  }
  if (query.hierarchy && !query.keys.empty()) AddHierarchy();
}

void TableText::AddMeasure(Measure measure, size_t chosen_width) {
  Column column{.measure = measure, .title = std::string(MeasureTitle(measure, table_.query))};
  column.width = std::max(IsCount(measure) ? kTextCountWidth : kTextShareWidth, column.title.size());
  for (const TableEvent& event : table_.events) {
    if (measure == Measure::kPeriod)
      column.width = std::max(column.width, std::to_string(WholeCount(event.period)).size() + 1);
  }
  if (chosen_width != 0) column.width = chosen_width;
  columns_.push_back(std::move(column));
  if (!ShowsChange(table_, measure)) return;
  columns_.push_back(
      {Column::Kind::kChange, measure, "Change ", static_cast<size_t>(ChangeWidth(table_, 0))});
  columns_.push_back({Column::Kind::kRelativeChange, measure, "Relative", kTextShareWidth});
}

void TableText::AddKey(const SortKey& key, size_t chosen_width) {
  Column column{.kind = Column::Kind::kKey, .title = key.Title(), .cuts = chosen_width != 0};
  column.width = column.title.size();
  column.cells.reserve(table_.rows.size());
  for (const Row& row : table_.rows) {
    column.cells.push_back(CellText(row, key));
    column.width = std::max<size_t>(column.width, TextWidth(column.cells.back()));
  }
  column.width = column.cuts ? chosen_width : std::min(column.width, kWidestTextColumn);
  columns_.push_back(std::move(column));
}

void TableText::AddHierarchy() {
  const std::vector<SortKey>& keys = table_.query.keys;
  Column column{.kind = Column::Kind::kKey, .title = HierarchyTitle(table_.query)};
  column.width = column.title.size();
  for (const Row& row : table_.rows) column.cells.push_back(CellText(row, keys[row.depth]));
  columns_.push_back(std::move(column));
  deepest_indent_ = (keys.size() - 1) * kTextIndent;
}

std::string TableText::CellText(const Row& row, const SortKey& key) const {
  std::string text = table_.Cell(row, key);
  if (key.HasLevelMark()) text.insert(0, {'[', table_.LevelMark(row, key), ']', ' '});
  if (IsSeparated()) return SeparatedCell(std::move(text), style_.field_separator);
  if (key.kind == SortKey::Kind::kPid || key.kind == SortKey::Kind::kTid) {
    text.insert(0, kTextTaskIdWidth - std::min(text.find(':'), kTextTaskIdWidth), ' ');
  }
  return text;
}

size_t TableText::WidthOf(const Column& column) const {
  return column.kind == Column::Kind::kKey ? column.width : column.width * table_.events.size();
}

void TableText::AppendTitles(std::string& out) const {
  std::string titles;
  std::string dots;
  for (const Column& column : columns_) {
    const bool is_key = column.kind == Column::Kind::kKey;
    if (IsSeparated()) {
      for (size_t i = 0; i < (is_key ? 1 : table_.events.size()); ++i)
        titles += (titles.empty() ? "" : style_.field_separator) + std::string(Trim(column.title));
      continue;
    }
    const size_t width = WidthOf(column) + (titles.empty() ? deepest_indent_ : 0);
    const std::string title = CutToCells(column.title, width);
    const std::string padding(SpareCells(title, width), ' ');
    titles.append(titles.empty() ? "" : kTextGap).append(is_key ? title + padding : padding + title);
    dots.append(dots.empty() ? "" : table_.query.hierarchy && !is_key ? ".." : kTextGap).append(width, '.');
  }
  out += IsSeparated() ? fmt::format("# {}\n", titles) : fmt::format("# {}\n# {}\n#\n", titles, dots);
}

std::string TableText::FigureText(const Column& column, const Row& row, size_t event) const {
  if (column.kind == Column::Kind::kMeasure) {
    const double value = table_.MeasureOf(row, column.measure, event);
    return IsCount(column.measure) ? std::to_string(WholeCount(value)) : ShareText(value);
  }
  const Change change = table_.ChangeOf(row, column.measure, event);
  if (column.kind == Column::Kind::kRelativeChange) return RelativeChangeText(change);
  const char* const mark = change.significant ? "*" : IsSeparated() ? "" : " ";
  return ChangeText(change, table_.events[event].description.unit) + mark;
}

const char* TableText::ColorOf(const Column& column, const Row& row, size_t event) const {
  constexpr const char* kRed = "\x1b[31m";
  constexpr const char* kGreen = "\x1b[32m";
  if (!style_.color || IsCount(column.measure)) return nullptr;
  if (column.kind == Column::Kind::kMeasure) {
    const double share = table_.MeasureOf(row, column.measure, event);
    return share >= 5 ? kRed : share > 0.5 ? kGreen : nullptr;
  }
  const Change change = table_.ChangeOf(row, column.measure, event);
  return !change.significant ? nullptr : change.grew() ? kRed : kGreen;
}

void TableText::AppendFigures(const Column& column, const Row& row, std::string& out) const {
  for (size_t event = 0; event < table_.events.size(); ++event) {
    const std::string text = FigureText(column, row, event);
    if (!IsSeparated()) {
      out.append(std::max<size_t>(SpareCells(text, column.width), event > 0 ? 1 : 0), ' ');
    } else if (event > 0) {
      out += style_.field_separator;
    }
    const char* const color = ColorOf(column, row, event);
    out += color != nullptr ? color + text + "\x1b[m" : text;
  }
}

void TableText::AppendRow(size_t row, std::string& out) const {
  out.append((IsSeparated() ? 0 : kTextGap.size()) + table_.rows[row].depth * kTextIndent, ' ');
  for (const Column& column : columns_) {
    if (&column != &columns_.front()) out += IsSeparated() ? style_.field_separator : kTextGap;
    if (column.kind != Column::Kind::kKey) {
      AppendFigures(column, table_.rows[row], out);
    } else if (IsSeparated()) {
      out += column.cells[row];
    } else {
      const size_t start = out.append(deepest_indent_, ' ').size();
      out += column.cuts ? CutToCells(column.cells[row], column.width) : column.cells[row];
      if (&column != &columns_.back())
        out.append(SpareCells(std::string_view(out).substr(start), column.width), ' ');
    }
  }
  out += '\n';
}

}  // namespace ptop
