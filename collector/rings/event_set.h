#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "collector/events/event_spec.h"
#include "collector/plan/event_opener.h"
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
        closed_(events_.size()) {}

  // Opens all the events there, or none. They are enabled if the set is.
  OpenFailure Open(const EventPlace& place);
  void SetEnabled(bool enabled);
  bool enabled() const { return enabled_; }
  // Gives the ids of those that it closed.
  std::vector<uint64_t> CloseIf(absl::FunctionRef<bool(const EventDescriptor&)> condition);

  // In the order of their opening.
  const std::vector<EventDescriptor>& descriptors() const { return descriptors_; }
  // A read may interrupt the CPU that the event is running on.
  EventReading Read(const EventDescriptor& descriptor) const;
  // Running time, losses and count of each event, closed descriptors included.
  std::vector<EventReading> Totals() const;

 private:
  OpenFailure OpenOnce(const EventPlace& place, std::vector<EventDescriptor>& opened) const;
  // Gives errno, or zero.
  int OpenEncoding(const EventEncoding& encoding, int leader_fd, EventDescriptor& descriptor) const;
  void AddReading(const EventDescriptor& descriptor, std::vector<EventReading>& totals) const;

  std::vector<EventSpec> events_;
  RingKind kind_;
  const RingSet* rings_;
  const EventOpener* open_event_;
  std::vector<EventDescriptor> descriptors_;
  std::vector<EventReading> closed_;
  bool enabled_ = false;
};

// Reaches the tasks that inherited it too.
void SetEventEnabled(const EventDescriptor& descriptor, bool enabled);
// Whether its task, and all that inherited it, have exited.
bool HasEventEnded(const EventDescriptor& descriptor);

}  // namespace ptop
