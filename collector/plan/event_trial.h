#pragma once

#include "base/status.h"
#include "collector/events/event_spec.h"
#include "collector/plan/planner.h"

namespace ptop {

// Fits an event to our privilege and to the precision that the hardware has, by opening it. If the kernel
// will not have it, finds out which part is to blame.
Status TryOutEvent(EventSpec& event, const PlanningContext& context);

}  // namespace ptop
