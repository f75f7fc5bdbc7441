#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "collector/events/event_spec.h"
#include "collector/plan/event_opener.h"
#include "collector/plan/event_turns.h"
#include "collector/rings/ring_set.h"

namespace ptop {

// What a descriptor watches on one CPU: a task, a cgroup, or everything.
struct EventPlace {
  int cpu = -1;
  int tid = -1;
  int cgroup_fd = -1;
  bool inherit = false;
  bool from_exec = false;
};

struct EventDescriptor {
  UniqueFd fd;
  uint64_t id = 0;
  size_t event = 0;
  EventPlace place;
  bool leads = true;  // It leads a group, or is in none.
  UniqueFd companion;
  size_t turn = 0;
  // Where that is not the plan's, and samples do not say; else zero.
  uint64_t unstated_period = 0;
};

// With the tasks that inherited it.
struct EventReading {
  uint64_t running_nanos = 0;
  uint64_t lost = 0;  // Zero where the kernel does not tell.
  uint64_t enabled_nanos = 0;
  uint64_t count = 0;
  bool evicted = false;  // It is pinned and found no counter, so the kernel has stopped it.
};

struct OpenFailure {
  int error = 0;
  std::string event;

  explicit operator bool() const { return error != 0; }
};

// Some events, and their descriptors in all the places where they are open. One thread at a time.
class EventSet {
 public:
  EventSet(std::vector<EventSpec> events, RingKind kind, const RingSet& rings, const EventOpener& open_event)
      : events_(std::move(events)),
        kind_(kind),
        rings_(&rings),
        open_event_(&open_event),
        turns_(events_.size()),
        closed_(events_.size()) {}

  // Before the first Open.
  void TakeTurns(std::vector<EventTurns> turns) { turns_ = std::move(turns); }
  const std::vector<EventTurns>& turns() const { return turns_; }
  void SetTurn(size_t event, size_t turn);

  // Opens all the events there, or none. They are enabled if the set is.
  OpenFailure Open(const EventPlace& place);
  void SetEnabled(bool enabled);
  bool enabled() const { return enabled_; }
  // Gives the ids of those that it closed. An event's other turns go with its first.
  std::vector<uint64_t> CloseIf(absl::FunctionRef<bool(const EventDescriptor&)> condition);

  // In the order of their opening.
  const std::vector<EventDescriptor>& descriptors() const { return descriptors_; }
  // A read may interrupt the CPU that the event is running on.
  EventReading Read(const EventDescriptor& descriptor) const;
  // Running time, losses and count of each event, closed descriptors included.
  std::vector<EventReading> Totals() const;

 private:
  OpenFailure OpenOnce(const EventPlace& place, std::vector<EventDescriptor>& opened) const;
  bool HasTurn(const EventDescriptor& descriptor) const {
    return turns_[descriptor.event].current == descriptor.turn;
  }
  // Gives errno, or zero.
  int OpenEncoding(const EventEncoding& encoding, int leader_fd, EventDescriptor& descriptor) const;
  void AddReading(const EventDescriptor& descriptor, std::vector<EventReading>& totals) const;

  std::vector<EventSpec> events_;
  RingKind kind_;
  const RingSet* rings_;
  const EventOpener* open_event_;
  std::vector<EventDescriptor> descriptors_;
  std::vector<EventTurns> turns_;
  std::vector<EventReading> closed_;
  bool enabled_ = false;
  bool overlaps_turns_ = false;
};

// Reaches the tasks that inherited it too.
void SetEventEnabled(const EventDescriptor& descriptor, bool enabled);
// Whether its task, and all that inherited it, have exited.
bool HasEventEnded(const EventDescriptor& descriptor);

}  // namespace ptop
