#pragma once

#include <memory>

#include "collector/measure/measurement.h"

namespace ptop {

// Each thread's elapsed time, or the blocked part of it. Lengths come from a record of every switch. Stacks
// come from a clock, from samples of as many switches as are affordable, and from /proc for the waits that
// last. Wakers come from a tracepoint.
std::unique_ptr<Measurement> MakeWallMeasurement(bool blocked_only);

}  // namespace ptop
