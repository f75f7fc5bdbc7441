#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "collector/events/event_spec.h"
#include "collector/plan/event_opener.h"

namespace ptop {

struct ListedEvent {
  std::string name;         // As -e takes it.
  std::string kind;         // `hardware`, `software`, `cache`, `pmu`, `model` or `tracepoint`.
  std::string description;  // May be empty.
};

struct EventListing {
  std::vector<ListedEvent> events;  // By kind, in the order above.
  std::vector<std::string> notes;   // What is missing and why, one line each.
};

// The events that this machine can sample. `pattern` is a kind, a glob or a part of a name, in any letter
// case; empty for all.
EventListing ListEvents(std::string_view pattern, const EventOpener& open_event = OpenEventDirectly,
                        const EventDirectories& directories = {});

}  // namespace ptop
