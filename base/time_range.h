#pragma once

#include <algorithm>
#include <cstdint>

namespace ptop {

// From its beginning up to its end. A recording that does not know the time of day counts from its machine's
// boot instead of from 1970.
struct TimeRange {
  int64_t begin_epoch_nanos = 0;
  int64_t end_epoch_nanos = 0;

  bool operator==(const TimeRange&) const = default;
};

// Whether it counts from 1970. No machine has been up for 31 years.
inline bool IsClockTime(int64_t nanos) { return nanos >= 1'000'000'000'000'000'000; }

inline int64_t NanosIn(TimeRange range) { return range.end_epoch_nanos - range.begin_epoch_nanos; }

inline int64_t OverlapNanos(TimeRange a, TimeRange b) {
  const int64_t begin = std::max(a.begin_epoch_nanos, b.begin_epoch_nanos);
  const int64_t end = std::min(a.end_epoch_nanos, b.end_epoch_nanos);
  return end > begin ? end - begin : 0;
}

// The least range that holds both. A default range holds nothing.
inline TimeRange Hull(TimeRange a, TimeRange b) {
  if (a == TimeRange()) return b;
  if (b == TimeRange()) return a;
  return {std::min(a.begin_epoch_nanos, b.begin_epoch_nanos), std::max(a.end_epoch_nanos, b.end_epoch_nanos)};
}

}  // namespace ptop
