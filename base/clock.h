#pragma once

#include <cstdint>
#include <ctime>

namespace ptop {

inline constexpr uint64_t kNanosPerMilli = 1'000'000;
inline constexpr uint64_t kNanosPerSecond = 1'000'000'000;

// The default is the clock of live samples.
inline uint64_t NowNanos(clockid_t clock = CLOCK_MONOTONIC) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<uint64_t>(now.tv_sec) * kNanosPerSecond + now.tv_nsec;
}

}  // namespace ptop
