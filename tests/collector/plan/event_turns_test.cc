#include "collector/plan/event_turns.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "base/clock.h"

namespace ptop {
namespace {

SamplingPlan ClockPlan(uint64_t frequency, bool default_rate = true) {
  perf_event_attr attr{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK};
  attr.freq = 1;
  attr.sample_freq = frequency;
  SamplingPlan plan;
  plan.events.push_back({.name = "cpu-clock", .encodings = {{attr}}, .default_rate = default_rate});
  return plan;
}

// Samples a program with eight equal jobs in each cycle. Gives the worst job's error, in standard deviations
// of as many independent samples.
double WorstJobError(const EventTurns& turns, uint64_t cycle, uint64_t duration, std::mt19937_64& random) {
  std::array<double, 8> nanos{};
  std::array<uint64_t, 2> run{};
  double samples = 0, total = 0;
  uint64_t now = random() % cycle;
  for (size_t turn = 0; now < duration; turn = (turn + 1) % turns.paces.size()) {
    const uint64_t period = turns.paces[turn].value;
    const uint64_t end = now + kNanosPerSecond / 2 + random() % (kNanosPerSecond / 2);
    for (; now + period - run[turn] <= end; run[turn] = 0, ++samples) {
      now += period - run[turn];
      nanos[now % cycle * nanos.size() / cycle] += static_cast<double>(period);
      total += static_cast<double>(period);
    }
    run[turn] += end - std::exchange(now, end);
  }
  const auto [least, most] = std::minmax_element(nanos.begin(), nanos.end());
  return std::max(0.125 - *least / total, *most / total - 0.125) / std::sqrt(0.125 * 0.875 / samples);
}

TEST(EventTurnsTest, NoDefaultRateKeepsInStepWithAPeriodicProgram) {
  std::mt19937_64 random(1);
  for (const uint64_t frequency : {997, 625, 313, 125, 49}) {
    for (const uint64_t cycle : {kNanosPerSecond, 100 * kNanosPerMilli, 10 * kNanosPerMilli, kNanosPerMilli,
                                 kNanosPerSecond / frequency}) {
      for (int run = 0; run < 20; ++run) {
        const EventTurns turns = DrawTurns(ClockPlan(frequency), run % 2 == 0, random)[0];
        ASSERT_LT(WorstJobError(turns, cycle, 10 * kNanosPerSecond, random), 4) << frequency << " " << cycle;
      }
    }
  }
}

TEST(EventTurnsTest, TheMeanRateIsTheNominalOneAndNoTwoRunsAreAlike) {
  std::mt19937_64 random(2);
  std::set<uint64_t> periods;
  for (int run = 0; run < 50; ++run) {
    const std::vector<Pace> paces = DrawTurns(ClockPlan(49), true, random)[0].paces;
    ASSERT_EQ(paces.size(), 2U);
    EXPECT_NEAR(1e9 / paces[0].value + 1e9 / paces[1].value, 2 * 49, 0.001);
    periods.insert(paces[0].value);
  }
  EXPECT_EQ(periods.size(), 50U);
}

TEST(EventTurnsTest, AChosenRateAndTheKernelsLimitAreKeptTo) {
  std::mt19937_64 random(3);
  EXPECT_THAT(DrawTurns(ClockPlan(1000, false), true, random)[0].paces,
              testing::Each(Pace{false, kNanosPerMilli}));
  SamplingPlan limited = ClockPlan(997);
  limited.highest_frequency = 1000;
  EXPECT_THAT(DrawTurns(limited, true, random)[0].paces,
              testing::Each(testing::Field(&Pace::value, testing::Gt(kNanosPerMilli))));
}

}  // namespace
}  // namespace ptop
