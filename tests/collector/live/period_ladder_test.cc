#include "collector/live/period_ladder.h"

#include <gtest/gtest.h>

#include <array>

#include "base/clock.h"

namespace ptop {
namespace {

class PeriodLadderTest : public testing::Test {
 protected:
  static constexpr uint64_t kBudget = 8000;
  static constexpr std::array<uint64_t, 4> kPeriods = {1, 13, 151, 1999};

  // In passes of 10 ms. Gives the samples that were taken.
  uint64_t RunSeconds(int seconds, uint64_t events_per_second, uint64_t tasks_per_second = 0) {
    const uint64_t before = reading_.samples;
    for (int pass = 0; pass < 100 * seconds; ++pass) {
      uint64_t& unfinished = unfinished_[ladder_.rung()];
      unfinished += events_per_second / 100;
      reading_.samples += unfinished / period();
      unfinished %= period();
      reading_.turnover += 2 * tasks_per_second / 100;
      reading_.now += 10 * kNanosPerMilli;
      ladder_.Add(reading_);
    }
    return reading_.samples - before;
  }
  uint64_t period() const { return kPeriods[ladder_.rung()]; }

  PeriodLadder::Reading reading_;
  PeriodLadder ladder_{{kPeriods.begin(), kPeriods.end()}, 0, kBudget, reading_};
  std::array<uint64_t, 4> unfinished_{};
};

TEST_F(PeriodLadderTest, KeepsToTheBudgetAndGoesBackWhenItIsCalm) {
  EXPECT_EQ(RunSeconds(10, 5000), 50'000U);
  EXPECT_LT(RunSeconds(10, 5'000'000), 12 * kBudget);
  EXPECT_EQ(period(), 1999U);
  RunSeconds(10, 20'000);
  EXPECT_EQ(period(), 13U);
  RunSeconds(10, 100);
  EXPECT_EQ(period(), 1U);
  EXPECT_FALSE(ladder_.undercounts());
}

TEST_F(PeriodLadderTest, DoesNotGoBackToLosingBursts) {
  reading_.lost = 500;
  RunSeconds(10, 100);
  EXPECT_EQ(period(), 13U);
}

TEST_F(PeriodLadderTest, DoesNotPassOverShortLivedTasks) {
  RunSeconds(5, 200'000, 2000);
  EXPECT_EQ(period(), 13U);
  EXPECT_TRUE(ladder_.undercounts());
}

}  // namespace
}  // namespace ptop
