#include <gmock/gmock.h>

#include "tests/support/made_up_samples.h"

namespace ptop {
namespace {

std::optional<double> CpusIn(MadeUpSamples& samples, Window window, const Filter& filter = {}) {
  return samples.store().Snapshot(0, QueryOf({}, {.window = window, .filter = filter})).events[0].cpus();
}

TEST(CpuUse, IsMeasuredInEachWindow) {
  MadeUpSamples samples({.half_life_seconds = 1}, {{.name = "page-faults"}});
  samples.Add("f");
  samples.store().EndInterval(0);
  EXPECT_EQ(CpusIn(samples, Window::kSinceStart), std::nullopt);
  for (const uint64_t cpus : {4, 1}) {
    samples.store().AddCounts(0, {.cpu_nanos = cpus * kNanosPerSecond});
    samples.store().EndInterval(1);
  }
  EXPECT_EQ(CpusIn(samples, Window::kSinceStart), 2.5);
  EXPECT_EQ(CpusIn(samples, Window::kDecayed), 2);
  EXPECT_EQ(CpusIn(samples, Window::kLastInterval), 1);
}

TEST(CpuUse, ComesFromSamplesWhereItWasNotMeasured) {
  MadeUpSamples samples({});
  samples.Add("f", 1, {.period = kNanosPerSecond});
  samples.Add("[kernel]!g", 1, {.period = kNanosPerSecond});
  samples.Add("[kernel]!idle", 6, {.comm = "swapper", .pid = 0, .period = kNanosPerSecond});
  samples.store().EndInterval(4);
  EXPECT_EQ(CpusIn(samples, Window::kSinceStart), 0.5);
  EXPECT_EQ(CpusIn(samples, Window::kSinceStart, {.hide_kernel = true}), 0.5);

  const Profile old = samples.store().Drain();
  Profile measured = old;
  measured.events[0].counts.cpu_nanos = 6 * kNanosPerSecond;
  samples.store().Add(old);
  samples.store().Add(measured);
  samples.store().EndInterval(0);
  EXPECT_EQ(CpusIn(samples, Window::kSinceStart), 1);
}

TEST(CpuUse, IsOverTheTimeThatTheEventWasSampled) {
  MadeUpSamples samples({});
  samples.Add("f", 1, {.period = kNanosPerSecond});
  samples.store().EndInterval(2);
  samples.store().Add(
      Profile{.events = {{.description = {.name = "cycles"}}}, .duration_nanos = 9 * kNanosPerSecond});
  samples.store().EndInterval(0);
  EXPECT_EQ(CpusIn(samples, Window::kSinceStart), 0.5);
}

}  // namespace
}  // namespace ptop
