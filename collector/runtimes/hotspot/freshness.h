#pragma once

#include <algorithm>
#include <cstdint>

namespace ptop::hotspot {

// In nanoseconds, by any one clock.
struct SampleTimes {
  uint64_t taken = 0;
  uint64_t now = 0;
};

// The JVM frees code and unloads classes, and reuses their places. This says how recent a look at one must be
// to hold for the sample in hand.
class Freshness {
 public:
  void BeginSample(const SampleTimes& times) { times_ = times; }

  uint64_t now() const { return times_.now; }
  // What was still there at a look since then was there for the sample.
  uint64_t sample() const { return times_.taken; }
  // Enough for what the stack itself confirms: new code would need a call at the very same address and a
  // frame of the same size. Looking at every frame in each batch would be most of a sample's cost.
  uint64_t lately() const { return sample() - (now() < wary_until_ ? 0 : std::min(sample(), kLatelyNanos)); }

  // For what has taken the place of something that was last seen at that time. An earlier sample than the
  // result could be of either.
  uint64_t CertainFrom(uint64_t old_seen_at) const {
    return now() - old_seen_at < 2 * kLatelyNanos ? now() : 0;
  }
  // Classes that come and go are often alike to the byte, so for some time the stack confirms nothing.
  void OnClassReplaced() { wary_until_ = now() + 10 * kLatelyNanos; }

 private:
  static constexpr uint64_t kLatelyNanos = 1'000'000'000;

  SampleTimes times_;
  uint64_t wary_until_ = 0;
};

}  // namespace ptop::hotspot
