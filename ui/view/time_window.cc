#include "ui/view/time_window.h"

#include <algorithm>
#include <iterator>

#include "base/clock.h"

namespace ptop {
namespace {

constexpr int64_t kWindowMillis[] = {10,         20,         50,         100,         200,        500,
                                     1'000,      2'000,      5'000,      10'000,      30'000,     60'000,
                                     120'000,    300'000,    600'000,    1'800'000,   3'600'000,  10'800'000,
                                     21'600'000, 43'200'000, 86'400'000, 259'200'000, 604'800'000};

// The next round length above or below.
int64_t NextLength(int64_t nanos, int direction) {
  constexpr int64_t kMilli = kNanosPerMilli;
  const int64_t* const above = std::partition_point(
      std::begin(kWindowMillis), std::end(kWindowMillis),
      [&](int64_t millis) { return direction > 0 ? millis * kMilli <= nanos : millis * kMilli < nanos; });
  if (direction < 0) return *(std::max(above, std::begin(kWindowMillis) + 1) - 1) * kMilli;
  return above == std::end(kWindowMillis) ? nanos + std::min(nanos, INT64_MAX / 2 - nanos) : *above * kMilli;
}

// The selection. Without one, the last minute, or about a tenth of a shorter run.
TimeRange WindowToMove(Timeline& timeline) {
  constexpr int64_t kLongest = 60 * kNanosPerSecond;
  constexpr int kFewestGrains = 6;
  const TimeRange extent = timeline.Extent();
  const int64_t wanted =
      std::max(kFewestGrains * timeline.GrainNanos(), std::min(kLongest, NanosIn(extent) / 10));
  return timeline.Selection().value_or(
      TimeRange{extent.end_epoch_nanos - NextLength(wanted + 1, -1), extent.end_epoch_nanos});
}

void SelectWithinExtent(ViewModel& model, int64_t begin, int64_t length) {
  Timeline& timeline = *model.timeline();
  const TimeRange range = FitInto(timeline.Extent(), begin, length);
  if (NanosIn(range) <= 0) return model.Say("There is no history yet.");
  if (range == timeline.Selection()) return model.Say("The history goes no further.");
  model.SelectTime(range);
}

}  // namespace

TimeRange FitInto(TimeRange extent, int64_t begin, int64_t length) {
  length = std::clamp<int64_t>(length, 0, std::max<int64_t>(NanosIn(extent), 0));
  begin = std::max(std::min(begin, extent.end_epoch_nanos - length), extent.begin_epoch_nanos);
  return {begin, begin + length};
}

void ShiftWindow(ViewModel& model, int direction) {
  Timeline& timeline = *model.timeline();
  const TimeRange window = WindowToMove(timeline);
  const TimeRange extent = timeline.Extent();
  const int64_t length = NanosIn(window);
  if (!timeline.Selection()) {
    if (direction < 0) return SelectWithinExtent(model, window.begin_epoch_nanos, length);
    if (!model.state().live) SelectWithinExtent(model, extent.begin_epoch_nanos, length);
  } else if (direction > 0 && window.end_epoch_nanos >= extent.end_epoch_nanos) {
    model.SelectTime(std::nullopt);
  } else {
    SelectWithinExtent(model, window.begin_epoch_nanos + direction * length, length);
  }
}

void ResizeWindow(ViewModel& model, int direction) {
  Timeline& timeline = *model.timeline();
  const bool shows_all = !timeline.Selection() && !model.state().live;
  if (shows_all && direction > 0) return model.Say("This is all of the time already.");
  const TimeRange window = shows_all ? timeline.Extent() : WindowToMove(timeline);
  const int64_t grain = timeline.GrainNanos();
  if (direction < 0 && NanosIn(window) <= grain) return model.Say("No window is shorter than this.");
  const int64_t length = std::max(NextLength(NanosIn(window), direction), grain);
  // About its middle, in whole grains.
  const int64_t growth = (length - NanosIn(window)) / 2 / grain * grain;
  SelectWithinExtent(model, window.begin_epoch_nanos - growth, length);
}

void CentreWindow(ViewModel& model, int64_t middle) {
  const int64_t length = NanosIn(WindowToMove(*model.timeline()));
  SelectWithinExtent(model, middle - length / 2, length);
}

}  // namespace ptop
