#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <optional>

#include "collector/rings/event_set.h"

namespace ptop {

// Bounds the cost of taking a stack at every context switch. Once a slice of time has had its ration, the
// busiest descriptors rest until the next slice; quiet ones keep every stack. Reader thread only.
class StackRationer {
 public:
  void Count(uint64_t id) {
    ++samples_by_id_[id];
    ++samples_;
  }
  // After each pass over the rings. Gives the time at which it must be called again, if any.
  std::optional<uint64_t> Enforce(const EventSet& events, uint64_t now);

 private:
  absl::flat_hash_map<uint64_t, uint64_t> samples_by_id_;
  absl::flat_hash_set<uint64_t> resting_;
  uint64_t samples_ = 0;
  uint64_t slice_end_ = 0;
};

}  // namespace ptop
