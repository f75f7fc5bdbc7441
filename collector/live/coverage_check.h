#pragma once

#include <cstdint>

namespace ptop {

// Notices when per-task events miss CPU time. Each new task starts a fresh sampling period on each CPU, and
// the unfinished period is lost when it exits, so short tasks get too few samples. Steal time and hidden
// kernel time also go unsampled, so it counts only as much of the gap as new tasks can explain.
class CoverageCheck {
 public:
  // From the start.
  struct Reading {
    uint64_t running_nanos = 0;
    uint64_t samples = 0;   // Lost ones included.
    uint64_t turnover = 0;  // Tasks attached to, born or ended.
    // For a hardware event: its count, and the part of it that the samples stand for. At a given frequency,
    // the kernel starts a new task at a period of one, so the number of its samples says nothing.
    uint64_t count = 0;
    uint64_t sampled_count = 0;
  };

  // Zero for an event that does not measure time, which is never found wanting.
  explicit CoverageCheck(uint64_t nanos_per_sample) : period_(nanos_per_sample) {}

  // Measuring interrupts the target, and is needless while its tasks stay the same.
  bool WorthMeasuring(uint64_t turnover) const;
  void Add(const Reading& reading);
  // Whether too much has gone unsampled.
  bool undercounts() const { return undercounts_; }
  uint64_t running_nanos() const { return latest_.running_nanos; }
  uint64_t UnsampledNanos() const { return gap_before_window_ + GapInWindow(); }

 private:
  uint64_t NoticeableNanos() const;
  uint64_t SampledInWindow() const;
  uint64_t GapInWindow() const;

  const uint64_t period_;
  Reading window_start_;
  Reading latest_;
  uint64_t gap_before_window_ = 0;
  bool undercounts_ = false;
};

}  // namespace ptop
