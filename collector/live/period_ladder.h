#pragma once

#include <cstdint>
#include <vector>

namespace ptop {

// Picks the period of an event that comes in bursts, such as page faults. The kernel's own way, a new period
// after each sample, gives the end of every burst to whatever follows it. A fixed period has no such bias, so
// this takes the shortest that keeps to a budget, and is slow to go back.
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
