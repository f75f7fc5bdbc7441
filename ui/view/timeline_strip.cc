#include "ui/view/timeline_strip.h"

#include <absl/time/time.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/clock.h"
#include "base/local_time.h"
#include "ui/draw/figures.h"

namespace ptop {
namespace {

constexpr auto kSecond = static_cast<int64_t>(kNanosPerSecond);
constexpr int64_t kMinute = 60 * kSecond;
constexpr int64_t kHour = 60 * kMinute;
constexpr int64_t kWindowLengths[] = {10 * kSecond, 30 * kSecond, kMinute,    2 * kMinute, 5 * kMinute,
                                      10 * kMinute, 30 * kMinute, kHour,      3 * kHour,   6 * kHour,
                                      12 * kHour,   24 * kHour,   72 * kHour, 168 * kHour};
constexpr int64_t kShortestAxis = 15 * kMinute;
constexpr int kWindowsPerAxis = 10;

int64_t LengthOf(TimeRange range) { return range.end_epoch_nanos - range.begin_epoch_nanos; }

TimeRange FitInto(TimeRange extent, int64_t begin, int64_t length) {
  length = std::clamp<int64_t>(length, 0, std::max<int64_t>(LengthOf(extent), 0));
  begin = std::max(std::min(begin, extent.end_epoch_nanos - length), extent.begin_epoch_nanos);
  return {begin, begin + length};
}

std::string LocalTime(int64_t epoch_nanos, bool with_day, bool with_seconds) {
  const std::string format = fmt::format("{}%H:%M{}", with_day ? "%b %d " : "", with_seconds ? ":%S" : "");
  return FormatLocalTime(format, absl::FromUnixNanos(epoch_nanos));
}

bool IsLongAgo(int64_t epoch_nanos) {
  return static_cast<int64_t>(NowNanos(CLOCK_REALTIME)) - epoch_nanos > 12 * kHour;
}

}  // namespace

void TimelineStrip::Load(int columns) {
  if (revision_ == model_.revision() && static_cast<int>(load_.size()) == columns) return;
  revision_ = model_.revision();
  selection_ = timeline().Selection();
  marked_ = selection_ || model_.query().window == Window::kSinceStart ? timeline().Held() : std::nullopt;
  const TimeRange extent = timeline().Extent();
  const TimeRange window = selection_.value_or(TimeRange{extent.end_epoch_nanos, extent.end_epoch_nanos});
  const int64_t length =
      std::max(kShortestAxis, std::min(LengthOf(window), LengthOf(extent)) * kWindowsPerAxis);
  const TimeRange axis = FitInto(extent, window.begin_epoch_nanos + (LengthOf(window) - length) / 2, length);
  // Less than a column of movement is not worth asking the source again.
  const int64_t drift = std::max(std::abs(axis.end_epoch_nanos - axis_.end_epoch_nanos),
                                 std::abs(axis.begin_epoch_nanos - axis_.begin_epoch_nanos));
  if (static_cast<int>(load_.size()) == columns && drift <= LengthOf(axis) / columns) return;
  axis_ = axis;
  load_.clear();
  if (LengthOf(axis_) > 0) load_ = timeline().Load(axis_, columns);
  load_.resize(columns);
}

int TimelineStrip::ColumnOf(int64_t epoch_nanos) const {
  const double fraction = PercentOf(epoch_nanos - axis_.begin_epoch_nanos, LengthOf(axis_)) / 100;
  return static_cast<int>(std::clamp(fraction * load_.size(), 0.0, load_.size() - 1.0));
}

Line TimelineStrip::Bars(int row, int rows, double peak) const {
  const int first = marked_ ? ColumnOf(marked_->begin_epoch_nanos) : 0;
  const int last = marked_ ? ColumnOf(marked_->end_epoch_nanos - 1) : -1;
  Line line(" ");
  for (int x = 0; x < static_cast<int>(load_.size()); ++x) {
    if (!load_[x]) {
      line.Repeat(row == 0 ? U'·' : U' ', 1, Ink::kDim);
      continue;
    }
    // An idle machine keeps a thin line, which a gap does not have.
    const double height = std::max(*load_[x] / peak * rows, 0.01) - row;
    line.Repeat(LevelGlyph(height), 1, x >= first && x <= last ? Ink::kWarm : Ink::kAccent);
  }
  return line;
}

Line TimelineStrip::Ruler(double peak) const {
  const int columns = static_cast<int>(load_.size());
  const bool with_day = IsLongAgo(axis_.begin_epoch_nanos);
  const bool with_seconds = LengthOf(axis_) < kShortestAxis;
  const int first = marked_ ? ColumnOf(marked_->begin_epoch_nanos) : columns - 1;
  const int last = marked_ ? std::max(ColumnOf(marked_->end_epoch_nanos - 1), first) : first;
  Line ruler;
  ruler.Repeat(U'─', first, Ink::kDim).Repeat(U'━', last - first + 1, Ink::kWarning);
  ruler.Repeat(U'─', columns - ruler.width(), Ink::kDim);

  Line label(selection_ ? " " : " live ", Ink::kWarning);
  if (marked_) {
    const int64_t start = marked_->begin_epoch_nanos;
    label.Add(fmt::format("{} +{} ", LocalTime(start, IsLongAgo(start), true), BriefLength(*marked_)),
              Ink::kWarning);
  }
  int label_x = last + 1 + label.width() <= columns ? last + 1 : first - label.width();
  if (label_x < 0) label_x = std::max((columns - label.width()) / 2, 0);
  const Line begin(
      fmt::format("{} (peak {:.{}f} CPUs) ", LocalTime(axis_.begin_epoch_nanos, with_day, with_seconds), peak,
                  peak < 0.95 ? 2 : 1),
      Ink::kDim);
  const Line end(" " + LocalTime(axis_.end_epoch_nanos, with_day, with_seconds), Ink::kDim);
  const bool fills_axis = first == 0 && last == columns - 1;
  if (begin.width() <= (fills_axis ? label_x : std::min(first, label_x))) ruler.Overlay(0, begin);
  if (columns - end.width() >= std::max(fills_axis ? 0 : last + 1, label_x + label.width())) {
    ruler.Overlay(columns - end.width(), end);
  }
  return Line(" ").Add(ruler.Overlay(label_x, label));
}

Lines TimelineStrip::Draw(int width, int bar_rows) {
  Load(std::max(width - 2, 1));
  if (LengthOf(axis_) <= 0) return {Line(" No history yet.", Ink::kDim)};
  double peak = 0;
  for (const std::optional<double>& busy : load_) peak = std::max(peak, busy.value_or(0));
  Lines lines;
  for (int row = bar_rows - 1; row >= 0; --row) lines.push_back(Bars(row, bar_rows, std::max(peak, 0.5)));
  lines.push_back(Ruler(peak));
  return lines;
}

TimeRange TimelineStrip::ShownWindow() {
  const int64_t end = timeline().Extent().end_epoch_nanos;
  return timeline().Selection().value_or(TimeRange{end - kMinute, end});
}

void TimelineStrip::SelectWithinExtent(int64_t begin, int64_t length) {
  const TimeRange range = FitInto(timeline().Extent(), begin, length);
  if (LengthOf(range) <= 0) return model_.Say("There is no history yet.");
  if (range == timeline().Selection()) return model_.Say("The history goes no further.");
  model_.SelectTime(range);
}

void TimelineStrip::Shift(int direction) {
  const TimeRange window = ShownWindow();
  const bool live = !timeline().Selection();
  if (direction > 0 && window.end_epoch_nanos >= timeline().Extent().end_epoch_nanos) {
    if (!live) model_.SelectTime(std::nullopt);
    return;
  }
  SelectWithinExtent(window.begin_epoch_nanos + (live ? 0 : direction * LengthOf(window)), LengthOf(window));
}

void TimelineStrip::Resize(int direction) {
  const TimeRange window = ShownWindow();
  const int64_t* begin = std::begin(kWindowLengths);
  const int64_t* end = std::end(kWindowLengths);
  const int64_t* next = direction > 0
                            ? std::upper_bound(begin, end, LengthOf(window))
                            : std::max(std::lower_bound(begin, end, LengthOf(window)), begin + 1) - 1;
  const int64_t length = next == end ? 2 * LengthOf(window) : *next;
  // History comes in intervals, so the window grows about its middle in whole steps of the shortest length.
  const int64_t growth = (length - LengthOf(window)) / 2 / *begin * *begin;
  SelectWithinExtent(window.begin_epoch_nanos - growth, length);
}

void TimelineStrip::Click(int x) {
  if (load_.empty()) return;
  const int64_t length = LengthOf(ShownWindow());
  const int64_t column = LengthOf(axis_) / static_cast<int64_t>(load_.size());
  SelectWithinExtent(axis_.begin_epoch_nanos + column * (x - 1) + (column - length) / 2, length);
}

Bindings TimelineStrip::Keys() {
  const bool past = selection_.has_value();
  return {{{'['}, "Move the window back in time", [this] { Shift(-1); }, "Earlier", 1},
          {{']'}, "Move it forward", [this] { Shift(1); }, past ? "Later" : "", 1},
          {{'}'}, "Widen it", [this] { Resize(1); }, "Wider", 4},
          {{'{'}, "Narrow it", [this] { Resize(-1); }, "Narrower", 6},
          {{'.'},
           "Follow the present again",
           [this] { model_.SelectTime(std::nullopt); },
           past ? "Live" : "",
           1}};
}

}  // namespace ptop
