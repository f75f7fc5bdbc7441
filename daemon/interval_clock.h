#pragma once

#include <cstdint>

#include "hists/profile_source.h"

namespace ptop {

struct Moment {
  static Moment Now();

  int64_t wall = 0;
  int64_t monotonic = 0;  // Stands still during a suspend.
  int64_t boot = 0;       // Does not.
};

// Decides where intervals end. They end on multiples of their length by the wall clock, but are timed by the
// monotonic clock. After a clock step or a suspend, the open interval ends at the old clock's time and the
// next begins at the new one's, so every sample is in exactly one. Main thread only.
class IntervalClock {
 public:
  struct Cut {
    TimeRange range;  // Since the last cut.
    uint64_t boot_nanos = 0;
    uint64_t duration_nanos = 0;
    bool ends_interval = false;
    int64_t step_nanos = 0;  // How far the wall clock jumped, if it did.
  };

  IntervalClock(int64_t interval_nanos, const Moment& now);

  // Zero once the interval should end.
  int64_t NanosLeft(const Moment& now) const;
  // Marks that the samples so far were taken out.
  Cut CutAt(const Moment& now);

 private:
  int64_t StepAt(const Moment& now) const;
  int64_t IntervalEnd() const;

  int64_t interval_nanos_;
  Moment last_cut_;
  int64_t last_end_;  // Of the last cut's range.
};

}  // namespace ptop
