#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "hists/names/sample.h"
#include "hists/profile_store.h"

namespace ptop {

// Samples on their way to the store, where each event's lock is then taken once for all of them.
class SampleBatch {
 public:
  // Copies what the sample's spans point at.
  void Add(const Sample& sample);
  // Small enough that its frames are still in the cache when they are counted.
  bool full() const { return samples_.size() >= 256 || frames_.size() >= 8192 || branches_.size() >= 4096; }
  // For samples that get no rows.
  EventCounts& uncounted(size_t event) { return uncounted_[event]; }
  FeederIds HandOver(ProfileStore& store);

 private:
  std::vector<Sample> samples_;
  std::vector<FrameId> frames_;
  std::vector<Branch> branches_;
  std::map<size_t, EventCounts> uncounted_;
};

}  // namespace ptop
