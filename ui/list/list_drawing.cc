#include <fmt/format.h>

#include <algorithm>

#include "base/plural.h"
#include "ui/draw/figures.h"
#include "ui/list/list_screen.h"
#include "ui/list/short_commands.h"
#include "ui/view/text_screen.h"

namespace ptop {
namespace {

constexpr int kTreeMargin = 2;
constexpr int kLeastHeightForTitles = 4;

std::string_view WhyNoSamples(ViewModel& model) {
  if (model.source().timeline() != nullptr || model.shows_logged_time())
    return "There are no samples in this window. } widens it, and [ moves it back.";
  const Table& table = model.table();
  const bool cpu_time =
      !table.events.empty() && table.events.front().description.unit == Unit::kCpuNanoseconds;
  if (!model.has_present())
    return "There are no samples. ptop report --header-only tells how the file was made.";
  if (!cpu_time) {
    return model.state().live
               ? "Waiting for samples. If none come, ptop list names other events to try with -e."
               : "There are no samples. ptop list names other events to try with -e.";
  }
  return model.state().live
             ? "Waiting for samples. A program that only sleeps has none: --wall shows where it waits."
             : "There are no samples. For a short run, raise the rate with -F; if it only waited, --wall "
               "shows where.";
}

std::string_view WhyNoRows(ViewModel& model) {
  const Query& query = model.query();
  if (!model.table().HasSamples()) return WhyNoSamples(model);
  if (!query.filter.symbol_substring.empty()) return "No name matches the filter. Esc clears it.";
  if (!query.filter.zooms.empty()) return "There are no samples in this zoom. Esc goes back.";
  if (query.percent_limit > 0) return "No row reaches the limit. L changes it.";
  if (query.filter.hide_kernel) return "Only the kernel has samples that pass. K shows it again.";
  if (query.filter.hide_user) return "Only user code has samples that pass. U shows it again.";
  return query.filter == Filter()
             ? "There are no samples in this window. w changes it."
             : "No sample passes the filters. Start ptop without them to see what there is.";
}

std::vector<std::string> CellsOfListRow(const Table& table, const Row& row) {
  const std::vector<SortKey>& keys = table.query.keys;
  std::vector<std::string> cells(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    if (!table.query.hierarchy || row.depth == i) cells[i] = table.Cell(row, keys[i]);
  }
  return cells;
}

Line RowChange(const Table& table, const Row& row, Measure measure) {
  const Change change = table.ChangeOf(row, measure);
  Line line(measure == Measure::kChildren ? "Children " : "Self ", Ink::kDim);
  return line.Add(MarkedAmounts(change, table.events.front().description.unit)).Add(" ");
}

}  // namespace

std::vector<Outline::Place> ListScreen::VisiblePlaces(int height) {
  top_ = std::min(top_, cursor_);
  // A row takes a line at least, so no tree further up than this can be seen.
  top_ = std::max(top_, Place{cursor_.row - height, 0});
  outline_.LoadTrees(top_.row, cursor_.row - top_.row + height);
  top_.line = std::min(top_.line, outline_.LastLineOf(top_.row));
  top_ = std::max(top_, outline_.Step(cursor_, 1 - height));
  // No blank lines at the end while there are lines above.
  top_ = outline_.Step(outline_.Step(top_, height - 1), 1 - height);
  std::vector<Place> places = {top_};
  while (static_cast<int>(places.size()) < height) {
    const Place next = outline_.Step(places.back(), 1);
    if (next == places.back()) break;
    places.push_back(next);
  }
  return places;
}

std::vector<RowText> ListScreen::TextsOf(int first_row, int last_row) {
  std::vector<RowText> texts;
  for (int row = first_row; row <= last_row; ++row) {
    RowText& text = texts.emplace_back();
    text.row = &outline_.RowAt(row);
    text.fold_mark = !outline_.Opens(row) ? ' ' : outline_.IsOpen(row) ? '-' : '+';
    text.cells = CellsOfListRow(outline_.table(), *text.row);
    text.callers = outline_.CallersIn(row);
    if (text.callers > 0) text.last_cells = CellsOfListRow(outline_.table(), text.row[text.callers - 1]);
    text.in_run = outline_.IsInRun(row);
  }
  return texts;
}

Line ListScreen::DrawTreeAt(Place place, int width) {
  return DrawTreeLine(outline_.TreeOf(place.row)->tree, *outline_.TreeLineAt(place), model_.call_graph(),
                      kTreeMargin, width);
}

Lines ListScreen::Draw(Size size) {
  const int title_lines = model_.table().events.size() > 1 ? 2 : 1;
  first_line_ = shows_titles_ && size.height >= kLeastHeightForTitles ? title_lines : 0;
  page_ = std::max(size.height - first_line_, 1);
  Lines lines;
  if (!Load()) {
    if (size.height > 2) lines.emplace_back();
    AddParagraph(Line(WhyNoRows(model_), Ink::kDim), size.width, lines);
    return lines;
  }
  const std::vector<Place> places = VisiblePlaces(page_);
  std::vector<RowText> texts = TextsOf(places.front().row, places.back().row);
  const Table& table = outline_.table();
  ShortenCommandLines(table.query, texts, size.width / 3);
  columns_.Fit(table, texts, size.width, model_.has_present());
  if (first_line_ > 0) lines = columns_.Titles(table);
  for (Line& line : lines) line.PadTo(size.width, Ink::kTitles);
  for (const Place place : places) {
    RowText& text = texts[place.row - places.front().row];
    if (place.line == 0 && columns_.has_trend()) {
      const auto [trend, is_new] = trends_.try_emplace(text.row->id);
      if (is_new) trend->second = model_.store().Trend(model_.event(), model_.query(), text.row->id);
      text.trend = trend->second;
    }
    lines.push_back(place.line == 0 ? columns_.Draw(table, text) : DrawTreeAt(place, size.width));
    if (place == cursor_) lines.back().Highlight(size.width);
  }
  return lines;
}

Line ListScreen::Footnote(int width) {
  if (!Load()) return {};
  const Table& table = outline_.table();
  const Row& row = outline_.RowAt(cursor_.row);
  Line line;
  if (table.has_baseline && cursor_.line == 0) {
    if (table.query.children) line.Add(RowChange(table, row, Measure::kChildren));
    line.Add(RowChange(table, row, Measure::kOverhead));
  }
  if (outline_.CallersIn(cursor_.row) > 0)
    return line.Add("Each of these callers only passes its time on to the next. Enter lists them.",
                    Ink::kDim);
  if (const std::optional<FunctionRef> function = SelectedFunction())
    line.Add(function->Description(width - line.width()), Ink::kDim);
  return line;
}

Lines ListScreen::Details() {
  if (!Load() || cursor_.line != 0) return {};
  const Table& table = outline_.table();
  const Row& row = outline_.RowAt(cursor_.row);
  Lines lines;
  for (const SortKey& key : table.query.keys) {
    if (RowHasKey(table, row, key.kind)) lines.push_back(DetailLine(key.Title(), table.Cell(row, key)));
  }
  for (size_t event = 0; event < table.events.size(); ++event) {
    std::string text =
        fmt::format("Self {} ({})", ShareText(table.MeasureOf(row, Measure::kOverhead, event)),
                    Quantity(WholeCount(table.MeasureOf(row, Measure::kSamples, event)), "sample"));
    if (table.query.children)
      text += ", Children " + ShareText(table.MeasureOf(row, Measure::kChildren, event));
    lines.push_back(DetailLine(table.events[event].description.name, text));
  }
  return lines;
}

std::string ListScreen::Text() {
  if (!Load()) return "";
  outline_.Load(ViewModel::kAllRows);
  outline_.LoadTrees(0, outline_.size());
  const std::vector<RowText> texts = TextsOf(0, outline_.size() - 1);
  Columns columns;
  columns.Fit(outline_.table(), texts, kEndlessWidth, false);
  std::string text = TextOf(columns.Titles(outline_.table()));
  for (int row = 0; row < outline_.size(); ++row) {
    text += columns.Draw(outline_.table(), texts[row]).Text() + '\n';
    for (int line = 1; line <= outline_.LastLineOf(row); ++line) {
      text += DrawTreeAt({row, line}, kEndlessWidth).Text() + '\n';
    }
  }
  return text;
}

}  // namespace ptop
