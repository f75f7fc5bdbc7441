#pragma once

#include <memory>

#include "collector/measure/measurement.h"
#include "hists/thread_times.h"

namespace ptop {

// The user's events as they come, and after them kStallEvent, which a StallWatch feeds.
std::unique_ptr<Measurement> MakeStallMeasurement();

}  // namespace ptop
