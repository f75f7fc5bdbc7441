#include "ui/list/columns.h"

#include <fmt/format.h>

#include <algorithm>

#include "ui/draw/figures.h"
#include "ui/draw/short_name.h"
#include "ui/graphs/tree_lines.h"
#include "ui/table_shape.h"

namespace ptop {
namespace {

constexpr int kFoldMarkWidth = 1;
constexpr int kLevelMarkWidth = 4;  // Of `[.] `.
// The main text column gets the first width before other columns are dropped, and the second before bars and
// trends are added.
constexpr int kLeastMainWidth = 18;
constexpr int kFairMainWidth = 30;
constexpr int kLeastPictureWidth = 6;
constexpr int kWidestBar = 20;
constexpr int kWidestTrend = 20;
constexpr int kRelativeChangeWidth = 8;
constexpr int kLeastWidthForEveryRelativeChange = 120;

double BarShare(const Table& table, const Row& row) {
  return table.MeasureOf(row, table.query.MainMeasure(), RankingEvent(table));
}

// Where no row has much, bars on a scale of 100% would all be empty.
int BarScale(const Table& table, std::span<const RowText> rows) {
  double highest = table.rows.empty() ? 0 : BarShare(table, table.rows.front());
  for (const RowText& row : rows) highest = std::max(highest, BarShare(table, *row.row));
  return highest > 25 ? 100 : highest > 5 ? 25 : 5;
}

Line MeasureCell(const Table& table, const Row& row, Measure measure, size_t event, int width) {
  const double value = table.MeasureOf(row, measure, event);
  if (measure == Measure::kLongest)
    return Line().AddRight(value == 0 ? "" : AmountText(value, Unit::kElapsedNanoseconds), width);
  if (IsCount(measure)) return Line().AddRight(fmt::format("{:.0f}", value), width);
  const bool at_least = measure == Measure::kChildren && table.events[event].children_is_lower_bound;
  const TableEvent& of = table.events[event];
  const std::string text =
      table.query.amounts ? AmountText(value / 100 * of.period, of.description.unit) : ShareText(value);
  return Line().AddRight((at_least ? ">" : "") + text, width, HeatInk(value));
}

// `3 callers: _start … main`.
Line RunCell(const RowText& row, size_t key, int width) {
  Line cell(fmt::format("{} callers: ", row.callers), Ink::kDim);
  const Line gap(" … ", Ink::kDim);
  const int room = std::max(width - cell.width() - gap.width(), 2);
  cell.Add(ShortName(row.cells[key], std::max(room / 2, room - TextWidth(row.last_cells[key])))).Add(gap);
  return cell.Add(ShortName(row.last_cells[key], std::max(width - cell.width(), 1))).Clip(width);
}

Line KeyCell(const Table& table, const RowText& row, size_t key, int width) {
  const SortKey& sort_key = table.query.keys[key];
  if (row.callers > 0 && (sort_key.HasLevelMark() || table.query.keys.size() == 1))
    return RunCell(row, key, width);
  const bool varies = row.callers > 0 && row.cells[key] != row.last_cells[key];
  if (!sort_key.HasLevelMark()) return Line(row.cells[key]).Add(varies ? " …" : "").Clip(width);
  const char level = table.LevelMark(*row.row, sort_key);
  Line cell;
  if (row.in_run) cell.PadTo(2);
  if (width >= kLeastMainWidth)
    cell.Add(fmt::format("[{}] ", level), level == '.' ? Ink::kDim : Ink::kKernel);
  return cell.Add(ShortName(row.cells[key], width - cell.width()), level == '.' ? Ink::kPlain : Ink::kKernel);
}

}  // namespace

void Columns::AddMeasure(const Table& table, const Field& field) {
  const std::string title(MeasureTitle(field.measure, table.query));
  for (size_t event = 0; event < table.events.size(); ++event) {
    int width = std::max(TextWidth(title), field.measure == Measure::kPeriod ? 14 : kShareWidth);
    if (table.events.size() > 1) {
      width = std::max(width, std::min(TextWidth(table.events[event].description.name), width_ / 8));
    }
    columns_.push_back({Column::Kind::kMeasure, field, event, title, width});
    if (!ShowsChange(table, field.measure)) continue;
    columns_.push_back({Column::Kind::kChange, field, event, "Change", ChangeWidth(table, event)});
    if (field.measure == table.query.MainMeasure() || width_ >= kLeastWidthForEveryRelativeChange)
      columns_.push_back({Column::Kind::kRelativeChange, field, event, "Relative", kRelativeChangeWidth});
  }
}

void Columns::ListColumns(const Table& table) {
  const Query& query = table.query;
  columns_.clear();
  for (const Field& field : query.fields) {
    if (!field.is_key) {
      AddMeasure(table, field);
    } else if (!query.hierarchy) {
      const std::string title = query.keys[field.key].Title();
      const int wanted = std::max(widest_cells_[field.key], TextWidth(title));
      columns_.push_back({Column::Kind::kKey, field, 0, title, std::min(wanted, std::max(width_ / 5, 8))});
    }
  }
  if (query.hierarchy)
    columns_.push_back({.kind = Column::Kind::kNestedKeys, .title = HierarchyTitle(query)});
}

int Columns::UsedWidth() const {
  int used = kFoldMarkWidth - 1;
  for (const Column& column : columns_) used += column.width + (column.holds_text() ? 2 : 1);
  return used;
}

void Columns::DropWhatCannotFit(size_t& main) {
  // Other text goes first, then figures from the right. The first column always stays.
  for (const bool text : {true, false}) {
    for (size_t i = columns_.size() - 1; i > 0 && width_ - UsedWidth() < kLeastMainWidth; --i) {
      if (i == main || columns_[i].holds_text() != text) continue;
      columns_.erase(columns_.begin() + i);
      if (i < main) --main;
    }
  }
}

void Columns::AddPictures(int spare, bool wants_trend) {
  wants_trend = wants_trend && spare >= 2 * (kLeastPictureWidth + 1);
  const int each = spare / (wants_trend ? 2 : 1) - 1;
  if (each < kLeastPictureWidth) return;
  auto place = std::find_if(columns_.begin(), columns_.end(),
                            [](const Column& column) { return column.holds_text(); });
  if (place == columns_.begin()) return;
  const int most = std::max(width_ / 10, kLeastPictureWidth);
  if (wants_trend) {
    place = columns_.insert(
        place,
        {.kind = Column::Kind::kTrend, .title = "Trend", .width = std::min({each, most, kWidestTrend})});
  }
  columns_.insert(place, {.kind = Column::Kind::kBar,
                          .title = fmt::format("0-{}%", bar_scale_),
                          .width = std::min({each, most, kWidestBar})});
}

void Columns::Fit(const Table& table, std::span<const RowText> rows, int width, bool wants_trend) {
  const std::vector<SortKey>& keys = table.query.keys;
  width_ = width;
  bar_scale_ = BarScale(table, rows);
  widest_cells_.resize(keys.size());
  for (const RowText& row : rows) {
    for (size_t key = 0; key < keys.size(); ++key) {
      const int cell = TextWidth(row.cells[key]) + (keys[key].HasLevelMark() ? kLevelMarkWidth : 0);
      widest_cells_[key] = std::max(widest_cells_[key], cell + (row.callers > 0 ? 2 : 0));
    }
  }
  ListColumns(table);
  // The main column takes the room that is left: the last of names, or else the last of any text.
  size_t main = columns_.size();
  bool main_has_names = false;
  for (size_t i = 0; i < columns_.size(); ++i) {
    const bool names = columns_[i].kind == Column::Kind::kKey && keys[columns_[i].field.key].HasLevelMark();
    if (!columns_[i].holds_text() || (main_has_names && !names)) continue;
    main = i;
    main_has_names = names;
  }
  if (main == columns_.size()) return;
  const int wanted = main + 1 == columns_.size()
                         ? width
                         : std::max(widest_cells_[columns_[main].field.key], kLeastMainWidth);
  columns_[main].width = 0;
  DropWhatCannotFit(main);
  const size_t from_end = columns_.size() - main;
  if (width != kEndlessWidth) AddPictures(width - UsedWidth() - kFairMainWidth, wants_trend);
  columns_[columns_.size() - from_end].width = std::clamp(width - UsedWidth(), 0, wanted);
}

bool Columns::has_trend() const {
  return std::any_of(columns_.begin(), columns_.end(),
                     [](const Column& column) { return column.kind == Column::Kind::kTrend; });
}

Lines Columns::Titles(const Table& table) const {
  const Query& query = table.query;
  Line events;
  Line titles;
  titles.PadTo(kFoldMarkWidth, Ink::kTitles);
  for (const Column& column : columns_) {
    if (&column != &columns_.front()) titles.Add(column.holds_text() ? "  " : " ", Ink::kTitles);
    const bool measure = column.kind == Column::Kind::kMeasure;
    if (measure) {
      const std::string name = Line(table.events[column.event].description.name).Clip(column.width).Text();
      events.PadTo(titles.width()).AddRight(name, column.width);
    }
    const bool by_change = table.has_baseline && query.rank_by_change && !IsCount(column.field.measure);
    const bool ranks = column.kind == (by_change ? Column::Kind::kChange : Column::Kind::kMeasure) &&
                       !query.order.empty() && query.order.front() == column.field &&
                       column.event == RankingEvent(table);
    if (column.holds_text() || column.kind == Column::Kind::kBar) {
      const bool last = &column == &columns_.back();
      titles.AddLeft(column.title, last ? std::min(TextWidth(column.title), column.width) : column.width,
                     Ink::kTitles);
    } else {
      titles.AddRight(column.title, column.width, ranks ? Ink::kSortedTitle : Ink::kTitles);
    }
  }
  if (table.events.size() < 2) return {titles};
  return {events.Paint(Ink::kTitles), titles};
}

Line Columns::DrawCell(const Table& table, const RowText& text, const Column& column) const {
  const Row& row = *text.row;
  const Measure measure = column.field.measure;
  switch (column.kind) {
    case Column::Kind::kMeasure:
      return MeasureCell(table, row, measure, column.event, column.width);
    case Column::Kind::kChange:
    case Column::Kind::kRelativeChange: {
      const Change change = table.ChangeOf(row, measure, column.event);
      const Line cell = column.kind == Column::Kind::kChange
                            ? MarkedChange(change, table.events[column.event].description.unit)
                            : RelativeChange(change);
      return Line().PadTo(column.width - cell.width()).Add(cell);
    }
    case Column::Kind::kBar: {
      const double self = table.MeasureOf(row, Measure::kOverhead, RankingEvent(table));
      return ShareBar(self, BarShare(table, row), column.width, bar_scale_);
    }
    case Column::Kind::kTrend:
      return Sparkline(text.trend, column.width);
    case Column::Kind::kKey:
      return KeyCell(table, text, column.field.key, column.width);
    case Column::Kind::kNestedKeys: {
      Line cell;
      cell.PadTo(2 * row.depth).Repeat(text.fold_mark, 1, Ink::kAccent).Add(" ");
      return cell.Add(KeyCell(table, text, row.depth, column.width - cell.width()));
    }
  }
  return {};
}

Line Columns::Draw(const Table& table, const RowText& row) const {
  Line line;
  line.Repeat(table.query.hierarchy ? ' ' : row.fold_mark, kFoldMarkWidth, Ink::kAccent);
  int start = kFoldMarkWidth;
  for (const Column& column : columns_) {
    if (&column != &columns_.front()) start += column.holds_text() ? 2 : 1;
    line.PadTo(start).Add(DrawCell(table, row, column));
    start += column.width;
  }
  return line;
}

}  // namespace ptop
