#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "hists/names/sample.h"
#include "hists/profile_store.h"

namespace ptop {

// One event's samples on their way to its Hists, whose lock is then taken once for all of them.
class SampleBatch {
 public:
  // Copies what the sample's spans point at.
  void Add(const Sample& sample);
  // Small enough that its frames are still in the cache when they are counted.
  bool full() const { return samples_.size() >= 256 || frames_.size() >= 8192 || branches_.size() >= 4096; }
  EventCounts& uncounted() { return uncounted_; }
  void HandOver(size_t event, ProfileStore& store);

 private:
  std::vector<Sample> samples_;
  std::vector<FrameId> frames_;
  std::vector<Branch> branches_;
  EventCounts uncounted_;
};

}  // namespace ptop
