#include <gmock/gmock.h>

#include "base/clock.h"
#include "collector/live/coverage_check.h"
#include "collector/live/multiplex_meter.h"
#include "collector/records/raw_record.h"
#include "tests/support/record_builder.h"

namespace ptop {
namespace {

using MeterReadings = std::vector<MultiplexMeter::Reading>;

// Of thread 7, in seconds.
MultiplexMeter::Reading TaskReading(uint64_t id, int cpu, uint64_t enabled, uint64_t running) {
  return {.id = id,
          .place = {.cpu = cpu, .tid = 7},
          .totals = {.running_nanos = running * kNanosPerSecond, .enabled_nanos = enabled * kNanosPerSecond}};
}

TEST(MultiplexMeter, ATasksTimeCountsOnceOverAllItsCpus) {
  MultiplexMeter meter(1);
  meter.Add(MeterReadings{TaskReading(1, 0, 10, 6), TaskReading(2, 1, 10, 4)},
            MeterReadings{TaskReading(3, 0, 10, 6), TaskReading(4, 1, 10, 4)});
  EXPECT_EQ(meter.Times()[0].multiplexed_nanos, 0U);
  EXPECT_FALSE(meter.Advice());
  // Sampling was paused for half of this.
  meter.Add(MeterReadings{TaskReading(1, 0, 20, 9), TaskReading(2, 1, 20, 6)},
            MeterReadings{TaskReading(3, 0, 30, 18), TaskReading(4, 1, 30, 12)});
  EXPECT_EQ(meter.Times()[0].enabled_nanos, 20 * kNanosPerSecond);
  EXPECT_EQ(meter.Times()[0].multiplexed_nanos, 5 * kNanosPerSecond);
}

TEST(MultiplexMeter, TimeOnOtherCpusIsLeftOut) {
  MultiplexMeter meter(1);
  meter.Add(MeterReadings{TaskReading(1, 0, 10, 3)}, MeterReadings{TaskReading(3, 0, 10, 4)});
  EXPECT_EQ(meter.Times()[0].enabled_nanos, 4 * kNanosPerSecond);
  EXPECT_EQ(meter.Times()[0].multiplexed_nanos, kNanosPerSecond);
}

TEST(MultiplexMeter, APinnedEventThatWasStoppedIsTold) {
  MultiplexMeter meter(1);
  meter.Add(MeterReadings{{.id = 1, .totals = {.evicted = true}}}, {});
  EXPECT_THAT(meter.Advice().value_or("").text, testing::HasSubstr("leave out :D"));
}

// 1,000 threads of 300 µs at 3 GHz, each with five samples while its period grows from 1 to 1,000.
TEST(CoverageOfCycles, ManyLightSamplesAreNoCoverage) {
  CoverageCheck check(kNanosPerMilli);
  check.Add({.running_nanos = 300 * kNanosPerMilli,
             .samples = 5000,
             .turnover = 2000,
             .count = 900'000'000,
             .sampled_count = 1'112'000});
  EXPECT_TRUE(check.undercounts());
  EXPECT_EQ(check.UnsampledNanos() * 100 / check.running_nanos(), 99U);
}

TEST(CoverageOfCycles, FewHeavySamplesAre) {
  CoverageCheck check(kNanosPerMilli);
  check.Add({.running_nanos = 300 * kNanosPerMilli,
             .samples = 100,
             .turnover = 2000,
             .count = 900'000'000,
             .sampled_count = 899'000'000});
  EXPECT_FALSE(check.undercounts());
}

TEST(CoverageOfCycles, ThePeriodIsFoundWithoutParsing) {
  for (const perf_event_attr& attr : {FakeAttr(), FakeAttr(PERF_SAMPLE_ADDR | PERF_SAMPLE_CALLCHAIN)})
    EXPECT_EQ(PeriodOf(AsBytes(RecordBuilder(attr).Sample({.period = 77})), attr), 77U);
}

}  // namespace
}  // namespace ptop
