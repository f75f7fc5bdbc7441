#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <vector>

#include "base/unique_fd.h"
#include "daemon/packed_profile.h"

namespace ptop {

// The latest slices of the present, for attached clients and scrapers. A reader keeps its own place, so a
// slow one costs nothing here. The main thread publishes; any thread reads. It holds at most 4 MiB.
class LiveFeed {
 public:
  struct News {
    std::vector<PackedProfile> slices;
    uint64_t place = 0;   // To ask with next time.
    bool missed = false;  // Some slices are no longer here.
  };

  LiveFeed();

  // Readable when a reader wants the samples so far.
  int demand_fd() const { return demand_.get(); }
  // Call before taking the samples out, and Publish after.
  void BeginSlice();
  void Publish(const PackedProfile& slice, SourceState state);
  // Lets go of all who wait, now and from now on.
  void Close();

  // Has the samples so far published, unless that was done a moment ago, and gives the place after them.
  uint64_t Freshen();
  // The slices after a place. Zero is before the first.
  News After(uint64_t place) const;
  SourceState state() const;

 private:
  const UniqueFd demand_;
  mutable std::mutex mutex_;
  std::condition_variable published_changed_;
  std::deque<PackedProfile> slices_;
  size_t bytes_ = 0;
  uint64_t begun_ = 0;
  uint64_t published_ = 0;
  uint64_t begun_at_nanos_ = 0;
  bool closed_ = false;
  SourceState state_;
};

}  // namespace ptop
