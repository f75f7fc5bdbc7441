#include "ui/view/timeline_strip.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/clock.h"
#include "hists/timeline/rate_curve.h"
#include "ui/draw/figures.h"
#include "ui/view/time_text.h"
#include "ui/view/time_window.h"

namespace ptop {
namespace {

constexpr int64_t kUsualAxis = 900 * kNanosPerSecond;
// The axis grows or shrinks from the usual to keep within these.
constexpr int kFewestWindowsPerAxis = 10;
constexpr int kMostWindowsPerAxis = 90;

constexpr int kHeightForTallBars = 30;
constexpr int kMostLaneLines = 16;

std::string LoadText(double load, Unit unit) {
  if (!IsTime(unit)) return AmountText(load * kNanosPerSecond, unit) + "/s";
  return fmt::format("{:.{}f} {}", load, load < 0.95 ? 2 : 1,
                     unit == Unit::kCpuNanoseconds ? "CPUs" : "threads");
}

}  // namespace

TimeRange TimelineStrip::ChooseAxis() {
  const TimeRange extent = timeline().Extent();
  if (!selection_) return model_.state().live ? FitInto(extent, extent.end_epoch_nanos, kUsualAxis) : extent;
  const int64_t window = std::max(NanosIn(*selection_), timeline().GrainNanos());
  if (window > NanosIn(extent) / kFewestWindowsPerAxis) return extent;
  const int64_t length = std::max(window * kFewestWindowsPerAxis,
                                  std::min(window, kUsualAxis / kMostWindowsPerAxis) * kMostWindowsPerAxis);
  return FitInto(extent, selection_->begin_epoch_nanos + (window - length) / 2, length);
}

void TimelineStrip::Load(int columns) {
  const bool fits = static_cast<int>(load_.size()) == columns && event_ == model_.event();
  if (fits && revision_ == model_.revision()) return;
  revision_ = model_.revision();
  event_ = model_.event();
  selection_ = timeline().Selection();
  shown_ = selection_ || model_.query().window == Window::kSinceStart ? timeline().Held() : std::nullopt;
  const TimeRange axis = ChooseAxis();
  // Less than a column of movement is not worth asking the source again.
  const int64_t drift = std::max(std::abs(axis.end_epoch_nanos - axis_.end_epoch_nanos),
                                 std::abs(axis.begin_epoch_nanos - axis_.begin_epoch_nanos));
  if (fits && drift <= (model_.state().live ? NanosIn(axis) / columns : 0)) return;
  axis_ = axis;
  load_.clear();
  marks_.clear();
  if (NanosIn(axis_) > 0) {
    load_ = timeline().Load(axis_, columns);
    marks_ = timeline().Marks(axis_);
  }
  load_.resize(columns);
}

int TimelineStrip::ColumnOf(int64_t epoch_nanos) const {
  const double fraction = PercentOf(epoch_nanos - axis_.begin_epoch_nanos, NanosIn(axis_)) / 100;
  return static_cast<int>(std::clamp(fraction * load_.size(), 0.0, load_.size() - 1.0));
}

Line TimelineStrip::Bars(int row, int rows, double peak) const {
  const int first = shown_ ? ColumnOf(shown_->begin_epoch_nanos) : 0;
  const int last = shown_ ? ColumnOf(shown_->end_epoch_nanos - 1) : -1;
  Line line = Line().PadTo(margin_);
  for (int x = 0; x < static_cast<int>(load_.size()); ++x) {
    if (!load_[x]) {
      line.Repeat(row == 0 ? U'·' : U' ', 1, Ink::kDim);
      continue;
    }
    // An idle machine keeps a thin line, which a gap does not have.
    const double height = std::max(PercentOf(*load_[x], peak) / 100 * rows, 0.01) - row;
    line.Repeat(LevelGlyph(height), 1, x >= first && x <= last ? Ink::kWarm : Ink::kAccent);
  }
  return line;
}

Line TimelineStrip::Marks() const {
  std::string cells(margin_ + load_.size(), ' ');
  for (const TimelineMark& mark : marks_) {
    for (int x = ColumnOf(mark.range.begin_epoch_nanos); x <= ColumnOf(mark.range.end_epoch_nanos - 1); ++x)
      cells[margin_ + x] = '!';
  }
  Line line(cells, Ink::kWarning);
  // The legend stands after the last mark that has room for it, else before the first.
  const Line legend(" " + marks_.back().label + " ", Ink::kDim);
  const std::string room(legend.width(), ' ');
  if (const size_t after = cells.rfind('!' + room); after != std::string::npos)
    return line.Overlay(after + 1, legend);
  const size_t before = cells.find(room + '!');
  return before == std::string::npos ? line : line.Overlay(before, legend);
}

Line TimelineStrip::Ruler(double peak) {
  const int columns = static_cast<int>(load_.size());
  const int64_t grain = timeline().GrainNanos();
  const bool shows_all = !shown_ && !model_.state().live && model_.query().window == Window::kSinceStart;
  const int first = shown_ ? ColumnOf(shown_->begin_epoch_nanos) : shows_all ? 0 : columns - 1;
  const int last = shown_ ? std::max(ColumnOf(shown_->end_epoch_nanos - 1), first) : columns - 1;
  Line ruler;
  ruler.Repeat(U'─', first, Ink::kDim).Repeat(U'━', last - first + 1, Ink::kWarning);
  ruler.Repeat(U'─', columns - ruler.width(), Ink::kDim);

  Line label(selection_            ? " "
             : model_.state().live ? " live "
             : shows_all           ? " all "
                                   : " end ",
             Ink::kWarning);
  if (shown_) label.Add(WindowText(*shown_, grain) + " ", Ink::kWarning);
  int label_x = last + 1 + label.width() <= columns ? last + 1 : first - label.width();
  if (label_x < 0) label_x = std::max((columns - label.width()) / 2, 0);
  const int64_t step = std::max(NanosIn(axis_) / 15, grain);
  const Line begin(fmt::format("{} (peak {}) ", MomentText(axis_.begin_epoch_nanos, step),
                               LoadText(peak, timeline().LoadUnit())),
                   Ink::kDim);
  const Line end(" " + MomentText(axis_.end_epoch_nanos, step), Ink::kDim);
  const bool fills_axis = first == 0 && last == columns - 1;
  if (begin.width() <= (fills_axis ? label_x : std::min(first, label_x))) ruler.Overlay(0, begin);
  if (columns - end.width() >= std::max(fills_axis ? 0 : last + 1, label_x + label.width())) {
    ruler.Overlay(columns - end.width(), end);
  }
  return Line().PadTo(margin_).Add(ruler.Overlay(label_x, label));
}

Lines TimelineStrip::Draw(Size size, Screen& screen) {
  margin_ = lanes_.LabelWidth(size.width);
  const int columns = std::max(size.width - margin_ - 1, 1);
  Load(columns);
  const int bar_rows = size.height >= kHeightForTallBars ? 3 : 1;
  if (NanosIn(axis_) <= 0) {
    Lines lines(bar_rows + 1);
    lines.back() = Line(" No history yet.", Ink::kDim);
    return lines;
  }
  double peak = 0;
  for (const std::optional<double>& busy : load_) peak = std::max(peak, busy.value_or(0));
  // Or the noise of an idle machine would look like work.
  const double top = std::max(peak, IsTime(timeline().LoadUnit()) ? 0.5 : 0);
  Lines lines;
  for (int row = bar_rows - 1; row >= 0; --row) lines.push_back(Bars(row, bar_rows, top));
  if (lanes_.is_on()) {
    const Lines lanes = lanes_.Draw(axis_, margin_, columns, std::min(size.height / 4, kMostLaneLines),
                                    screen.SelectedFunction());
    lines.insert(lines.end(), lanes.begin(), lanes.end());
  }
  if (!marks_.empty()) lines.push_back(Marks());
  lines.push_back(Ruler(peak));
  return lines;
}

void TimelineStrip::Click(int x) {
  if (x < margin_ || x - margin_ >= static_cast<int>(load_.size())) return;
  const TimeRange column = StepOf(axis_, x - margin_, load_.size());
  CentreWindow(model_, column.begin_epoch_nanos + NanosIn(column) / 2);
}

void TimelineStrip::GoToEarlierMark() {
  const int64_t now = timeline().Selection().value_or(TimeRange{INT64_MAX}).begin_epoch_nanos;
  const auto earlier = std::find_if(marks_.rbegin(), marks_.rend(), [now](const TimelineMark& mark) {
    return mark.range.begin_epoch_nanos < now;
  });
  const TimelineMark mark = earlier == marks_.rend() ? marks_.back() : *earlier;
  if (model_.SelectTime(mark.range)) model_.Say(mark.label);
}

Bindings TimelineStrip::Keys(const std::function<std::optional<FunctionRef>()>& need_function) {
  const bool past = timeline().Selection().has_value();
  const bool live = model_.state().live || model_.source().timeline() != nullptr;
  // The bar has room for most of these only where time is the subject.
  const int rank = past || model_.source().timeline() != nullptr ? 1 : 8;
  const auto peak = [this, need_function] {
    if (const std::optional<FunctionRef> function = need_function()) search_.GoToPeak(*function);
  };
  Bindings keys = {
      {{'['}, "Move the window back in time", [this] { ShiftWindow(model_, -1); }, "Earlier", rank},
      {{']'}, "Move it forward", [this] { ShiftWindow(model_, 1); }, past ? "Later" : "", 1},
      {{'}'}, "Widen it", [this] { ResizeWindow(model_, 1); }, rank == 1 ? "Wider" : "", 4},
      {{'{'}, "Narrow it", [this] { ResizeWindow(model_, -1); }, rank == 1 ? "Narrower" : "", 6},
      {{'.'},
       live ? "Follow the present again" : "Show all of the time again",
       [this] { model_.SelectTime(std::nullopt); },
       !past  ? ""
       : live ? "Live"
              : "All",
       1},
      {{'o'},
       "Go to the next odd moment, whose profile is unlike the rest",
       [this] { search_.StepOddMoments(1); },
       "Odd",
       past ? 1 : 4},
      {{'O'}, "The previous odd moment", [this] { search_.StepOddMoments(-1); }},
      {{'^'}, "Go to the time when the function ran most", peak, "Peak", 7, true},
      {{'l'},
       "Lanes: the function with processes, with threads, or none",
       [this] { lanes_.Cycle(); },
       "Lanes",
       7}};
  if (!marks_.empty())
    keys.push_back({{'x'}, "Go back to the previous ! mark", [this] { GoToEarlierMark(); }, "Mark", 2});
  return keys;
}

}  // namespace ptop
