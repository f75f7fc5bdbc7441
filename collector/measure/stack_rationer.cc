#include "collector/measure/stack_rationer.h"

#include <algorithm>

#include "base/clock.h"

namespace ptop {
namespace {

constexpr uint64_t kRationSliceNanos = 47 * kNanosPerMilli;  // Out of step with programs' own timers.
constexpr uint64_t kStacksPerSlice = 200;

}  // namespace

std::optional<uint64_t> StackRationer::Enforce(const EventSet& events, uint64_t now) {
  if (samples_ >= kStacksPerSlice) {
    uint64_t most = 0;
    for (const auto& [id, count] : samples_by_id_) most = std::max(most, count);
    for (const EventDescriptor& descriptor : events.descriptors()) {
      const auto found = samples_by_id_.find(descriptor.id);
      if (found == samples_by_id_.end() || found->second * 4 < most) continue;
      if (resting_.insert(descriptor.id).second) SetEventEnabled(descriptor, false);
      found->second = 0;
    }
    samples_ = kStacksPerSlice * 3 / 4;  // The others get a little more, before they are looked at again.
  }
  if (now >= slice_end_) {
    for (const EventDescriptor& descriptor : events.descriptors()) {
      if (resting_.empty()) break;
      if (resting_.erase(descriptor.id) && events.enabled()) SetEventEnabled(descriptor, true);
    }
    resting_.clear();
    samples_by_id_.clear();
    samples_ = 0;
    slice_end_ = now + kRationSliceNanos;
  }
  return resting_.empty() ? std::nullopt : std::optional(slice_end_);
}

}  // namespace ptop
