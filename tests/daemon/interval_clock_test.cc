#include "daemon/interval_clock.h"

#include <gtest/gtest.h>

#include "tests/daemon/fixtures.h"

namespace ptop {
namespace {

TEST(IntervalClock, EndsIntervalsOnTheWallClockAndOutlastsItsSteps) {
  Moment now{kMidnight + 3 * kSecond, 100 * kSecond, 100 * kSecond};
  IntervalClock clock(10 * kSecond, now);
  const auto cut_after = [&](int64_t nanos, int64_t step = 0) {
    now = {now.wall + nanos + step, now.monotonic + nanos, now.boot + nanos};
    const IntervalClock::Cut cut = clock.CutAt(now);
    EXPECT_EQ(cut.duration_nanos, nanos);
    return std::tuple((cut.range.begin_epoch_nanos - kMidnight) / kSecond,
                      (cut.range.end_epoch_nanos - kMidnight) / kSecond, cut.ends_interval);
  };
  EXPECT_EQ(clock.NanosLeft(now), 7 * kSecond);
  EXPECT_EQ(cut_after(2 * kSecond), std::tuple(3, 5, false));
  EXPECT_EQ(cut_after(5 * kSecond + 1000), std::tuple(5, 10, true));
  EXPECT_EQ(cut_after(4 * kSecond, kHour), std::tuple(10, 14, true));  // A suspend looks the same.
  EXPECT_EQ(cut_after(6 * kSecond), std::tuple(3614, 3620, true));
  EXPECT_EQ(cut_after(kSecond, -kHour), std::tuple(3620, 3621, true));
  EXPECT_EQ(cut_after(9 * kSecond), std::tuple(21, 30, true));
}

}  // namespace
}  // namespace ptop
