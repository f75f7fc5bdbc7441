#include "daemon/interval_clock.h"

#include <algorithm>
#include <cstdlib>

#include "base/clock.h"

namespace ptop {
namespace {

// NTP slews both clocks alike, so they part only by a step, or by a delay between reading them.
constexpr int64_t kSmallestClockStep = 500 * kNanosPerMilli;

}  // namespace

Moment Moment::Now() {
  return {static_cast<int64_t>(NowNanos(CLOCK_REALTIME)), static_cast<int64_t>(NowNanos()),
          static_cast<int64_t>(NowNanos(CLOCK_BOOTTIME))};
}

IntervalClock::IntervalClock(int64_t interval_nanos, const Moment& now)
    : interval_nanos_(interval_nanos), last_cut_(now), last_end_(now.wall) {}

int64_t IntervalClock::StepAt(const Moment& now) const {
  const int64_t step = (now.wall - last_cut_.wall) - (now.monotonic - last_cut_.monotonic);
  return std::abs(step) < kSmallestClockStep ? 0 : step;
}

int64_t IntervalClock::IntervalEnd() const { return (last_end_ / interval_nanos_ + 1) * interval_nanos_; }

int64_t IntervalClock::NanosLeft(const Moment& now) const {
  return StepAt(now) != 0 ? 0 : std::max<int64_t>(IntervalEnd() - now.wall, 0);
}

IntervalClock::Cut IntervalClock::CutAt(const Moment& now) {
  const int64_t elapsed = now.monotonic - last_cut_.monotonic;
  Cut cut{.range = {last_end_, std::max(now.wall, last_end_ + 1)},
          .boot_nanos = static_cast<uint64_t>(last_cut_.boot),
          .duration_nanos = static_cast<uint64_t>(elapsed),
          .ends_interval = NanosLeft(now) == 0,
          .step_nanos = StepAt(now)};
  int64_t& end = cut.range.end_epoch_nanos;
  if (cut.step_nanos != 0) {
    end = std::max(last_cut_.wall + elapsed, last_end_ + 1);
  } else if (cut.ends_interval) {
    end -= end % interval_nanos_;
  }
  last_end_ = cut.step_nanos != 0 ? now.wall : end;
  last_cut_ = now;
  return cut;
}

}  // namespace ptop
