#pragma once

#include "collector/plan/planner.h"

namespace ptop {

// Some hypervisors show counters that open and never interrupt. This tells them by sampling the calling
// thread while it spins: for some 30 µs where counters work, and 20 ms where they do not. False if it cannot
// tell.
bool CountersAreSilent(const PlanningContext& context);

}  // namespace ptop
