#pragma once

#include <memory>
#include <string_view>

#include "collector/measure/measurement.h"

namespace ptop {

inline constexpr std::string_view kStallEvent = "stalls";

// The user's events as they come, and after them kStallEvent, which a StallWatch feeds.
std::unique_ptr<Measurement> MakeStallMeasurement();

}  // namespace ptop
