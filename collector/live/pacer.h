#pragma once

#include <cstdint>
#include <map>
#include <random>

#include "base/clock.h"
#include "collector/live/period_ladder.h"
#include "collector/live/target_events.h"

namespace ptop {

// Decides when to switch among the copies of an event that differ in period (see event_turns.h). It does so
// only when the reader is awake anyway. Reader thread only.
class Pacer {
 public:
  explicit Pacer(TargetEvents& events) : events_(events), random_(std::random_device()()) {
    Step(NowNanos());
  }

  // After each pass over the rings.
  void Step(uint64_t now);
  // Whether short-lived tasks take a noticeable part of some bursty event with them.
  bool undercounts() const;

 private:
  void Alternate(uint64_t now);
  void Climb(size_t event, uint64_t now);

  TargetEvents& events_;
  std::mt19937_64 random_;
  uint64_t next_change_ = 0;
  std::map<size_t, PeriodLadder> ladders_;  // By event.
};

}  // namespace ptop
