#pragma once

#include <cstdint>
#include <optional>

namespace ptop {

struct CpuTime {
  uint64_t nanos = 0;
  uint64_t kernel_nanos = 0;  // Of those.

  CpuTime& operator+=(const CpuTime& other) {
    nanos += other.nanos;
    kernel_nanos += other.kernel_nanos;
    return *this;
  }
};

// Zero if it shrank.
inline uint64_t Growth(uint64_t before, uint64_t now) { return now > before ? now - before : 0; }
inline CpuTime Growth(const CpuTime& before, const CpuTime& now) {
  return {Growth(before.nanos, now.nanos), Growth(before.kernel_nanos, now.kernel_nanos)};
}

// What /proc/PID/stat says. Its times come in whole ticks.
struct ProcessStat {
  int parent_pid = -1;
  bool exiting = false;     // Its main thread has begun to exit, or is done.
  uint64_t started_at = 0;  // On CLOCK_BOOTTIME.
  CpuTime own;
  CpuTime reaped;  // Of the children that it has waited for, and theirs.
};

// Nothing for a process that does not exist.
std::optional<ProcessStat> ReadProcessStat(int pid);

// The unit of the times in /proc/stat and /proc/PID/stat.
uint64_t NanosPerProcTick();

}  // namespace ptop
