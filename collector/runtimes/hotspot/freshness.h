#pragma once

#include <algorithm>
#include <cstdint>

namespace ptop::hotspot {

// In nanoseconds, by any one clock.
struct SampleTimes {
  uint64_t taken = 0;
  uint64_t now = 0;
};

// The JVM frees code and unloads classes, and reuses their addresses. So a cached reading may be stale. This
// gives the earliest time at which a reading is still trusted for the present sample.
class Freshness {
 public:
  void BeginSample(const SampleTimes& times) { times_ = times; }

  uint64_t now() const { return times_.now; }
  // What was still there at a look since then was there for the sample.
  uint64_t sample() const { return times_.taken; }
  // A looser limit, for callers' frames. New code at the same address would need a call at the very same
  // place and a frame of the same size to be mistaken for the old. Reading every frame again in each batch
  // would be most of a sample's cost.
  uint64_t lately() const { return sample() - (now() < wary_until_ ? 0 : std::min(sample(), kLatelyNanos)); }

  // For an object that has replaced one last seen at `old_seen_at`: the time from which samples are surely of
  // the new one. Earlier samples could be of either.
  uint64_t CertainFrom(uint64_t old_seen_at) const {
    return now() - old_seen_at < 2 * kLatelyNanos ? now() : 0;
  }
  // Generated classes that replace each other often have identical code, so for a while the looser limit is
  // not safe.
  void OnClassReplaced() { wary_until_ = now() + 10 * kLatelyNanos; }

 private:
  static constexpr uint64_t kLatelyNanos = 1'000'000'000;

  SampleTimes times_;
  uint64_t wary_until_ = 0;
};

}  // namespace ptop::hotspot
