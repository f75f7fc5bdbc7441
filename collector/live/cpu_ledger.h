#pragma once

#include <cstdint>

namespace ptop {

// Compares the samples with the CPU time that the target used, to find unsampled time. Neither figure is
// exact, so it compares them over windows of time, and counts a difference only if it is larger than the
// noise.
class CpuLedger {
 public:
  // Since the last one.
  struct Entry {
    uint64_t used_nanos = 0;
    uint64_t sampled_nanos = 0;
    // Something happened that can hide CPU time from the events, such as an exec. Otherwise a gap is only the
    // time that the scheduler charges a task for waking it.
    bool may_be_blind = false;
  };

  // Zero for an event that does not measure time.
  explicit CpuLedger(uint64_t nanos_per_sample);

  void Add(const Entry& entry);
  // No later entry will be held against the earlier ones.
  void CloseWindow();

  // The samples' figure where that is clearly the larger, since a meter can miss a short-lived process.
  uint64_t cpu_nanos() const { return closed_cpu_ + window_.used_nanos + Surplus(); }
  uint64_t unsampled_nanos() const { return closed_unsampled_ + Gap(); }

 private:
  uint64_t Gap() const;
  uint64_t Surplus() const;

  const uint64_t period_;
  Entry window_;
  uint64_t closed_cpu_ = 0;
  uint64_t closed_unsampled_ = 0;
};

}  // namespace ptop
