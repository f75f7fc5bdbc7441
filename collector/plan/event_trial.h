#pragma once

#include <span>

#include "base/status.h"
#include "collector/events/event_spec.h"
#include "collector/plan/planner.h"

namespace ptop {

// Fits an event to our privilege and to the precision that the hardware has, by opening it. If the kernel
// will not have it, finds out which part is to blame. `group` has the members before it, which are tried out
// already.
Status TryOutEvent(EventSpec& event, std::span<const EventSpec> group, const PlanningContext& context);

}  // namespace ptop
