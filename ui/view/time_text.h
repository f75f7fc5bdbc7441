#pragma once

#include <cstdint>
#include <string>

#include "base/time_range.h"

namespace ptop {

// The time of day, as exactly as `step_nanos` calls for, and with its day if that is long ago. Where a
// recording does not know it, its own seconds, as --time takes them.
std::string MomentText(int64_t nanos, int64_t step_nanos);
// `03:12:00 +10m`, or with a grain under a second `03:12:00.25 +200ms`.
std::string WindowText(TimeRange window, int64_t grain_nanos);

}  // namespace ptop
