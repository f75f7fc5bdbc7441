#pragma once

#include <memory>

#include "collector/live/live_source.h"
#include "daemon/history/history.h"
#include "daemon/interval_clock.h"
#include "daemon/live_feed.h"

namespace ptop {

// Takes the samples out of a LiveSource in slices, for history and the live feed. Main thread only.
class Slicer {
 public:
  // Fills in the default event and rate, and keeps only what history can serve: no threads, CPUs or call
  // sites.
  static StatusOr<std::unique_ptr<LiveSource>> StartSource(LiveOptions options);

  // Leaves out what `source` has so far, which its predecessor has counted.
  Slicer(std::unique_ptr<LiveSource> source, int64_t interval_nanos, History& history, LiveFeed& feed);

  LiveSource& source() { return *source_; }
  int64_t NanosLeft() const { return clock_.NanosLeft(Moment::Now()); }
  // Also closes the interval, if that is due.
  Status TakeSlice() { return Take(false); }
  // Stops sampling and closes the interval.
  Status Finish();
  // For systemctl status.
  std::string StatusLine() const;

 private:
  Status Take(bool last);

  const std::unique_ptr<LiveSource> source_;
  History& history_;
  LiveFeed& feed_;
  IntervalClock clock_;
  EventCounts totals_;
};

}  // namespace ptop
