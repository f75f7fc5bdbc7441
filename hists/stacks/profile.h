#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hists/names/names.h"
#include "hists/names/sample.h"
#include "hists/stacks/provenance.h"

namespace ptop {

// Distinct stacks with their weights: what is exported, stored and sent. It needs no lock.
struct Profile {
  struct Stack {
    ContextId context{};
    uint32_t first_frame = 0;
    uint32_t depth = 0;
    uint64_t samples = 0;
    uint64_t period = 0;
  };
  struct Event {
    EventDescription description;
    EventCounts counts;
    std::vector<Stack> stacks;
    std::vector<FrameId> frames;

    // Leaf first.
    std::span<const FrameId> FramesOf(const Stack& stack) const {
      return std::span(frames).subspan(stack.first_frame, stack.depth);
    }
  };

  std::shared_ptr<const Names> names;
  std::vector<Event> events;
  int64_t start_epoch_nanos = 0;  // Zero if it is not known, as for the duration.
  uint64_t duration_nanos = 0;
  Provenance provenance;
  // If it is the sum of several runs of one thing: those, whose spread a comparison takes for its noise.
  std::shared_ptr<const std::vector<Profile>> runs;
};

// Adds profiles up: events by name, stacks by content, and durations. One thread only. Past `memory_cap` it
// prunes the lightest stacks as ProfileStore does, so that totals never change.
class ProfileMerger {
 public:
  explicit ProfileMerger(size_t memory_cap = size_t{1} << 30);
  ~ProfileMerger();

  void Add(const Profile& profile);
  size_t bytes() const;
  void ShrinkTo(size_t max_bytes);
  // The sum, with Names of its own. The merger is empty afterwards.
  Profile Take();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// A copy with Names of its own, pruned until its stacks and names take about `max_bytes` of memory.
Profile Shrink(const Profile& profile, size_t max_bytes);

// Of two starts, either of which may be unknown.
inline int64_t EarlierStart(int64_t a, int64_t b) { return a != 0 && (b == 0 || a < b) ? a : b; }

// The baseline's event that one of a profile's `event_count` is compared with: by name, else by name without
// modifiers. A baseline's only event stands for a profile's only event.
std::optional<size_t> CounterpartOf(const EventDescription& event, size_t event_count,
                                    std::span<const EventDescription> among);

std::vector<EventDescription> DescriptionsOf(const Profile& profile);

// The event that has the name of one of the profile's. Events that share a name pair off in order.
std::optional<size_t> MatchingEvent(const Profile& profile, size_t event,
                                    std::span<const EventDescription> among);

// Appends the profile's events that match none of `events`. Whether there was any.
bool AddNewEvents(const Profile& profile, std::vector<EventDescription>& events);

}  // namespace ptop
