#pragma once

#include <cstdint>
#include <vector>

namespace ptop {

// Picks the period of an event that comes in bursts, such as page faults. In frequency mode the kernel
// changes the period after each sample, which counts the end of a burst for the code that follows it. A fixed
// period has no such bias. So this picks the shortest fixed period that keeps the sample rate within a
// budget, and waits before it shortens it again.
class PeriodLadder {
 public:
  // All but the time are from the start.
  struct Reading {
    uint64_t now = 0;
    uint64_t samples = 0;
    uint64_t lost = 0;
    uint64_t turnover = 0;  // Tasks born or ended with events of their own, and so with an unfinished period.
  };

  // `periods` ascend. `budget` is in samples a second.
  PeriodLadder(std::vector<uint64_t> periods, size_t rung, uint64_t budget, const Reading& first);

  void Add(const Reading& reading);
  size_t rung() const { return rung_; }
  // Whether short-lived tasks have taken a noticeable part of the events with them.
  bool undercounts() const { return undercounts_; }

 private:
  bool Misses(size_t rung) const;
  bool LowerRungWouldDo() const;
  void StepTo(size_t rung);
  double BurstAllowance() const;

  std::vector<uint64_t> periods_;
  size_t rung_;
  size_t lowest_rung_ = 0;
  double budget_;
  double allowance_;
  Reading window_start_;
  Reading latest_;
  bool undercounts_ = false;
};

}  // namespace ptop
