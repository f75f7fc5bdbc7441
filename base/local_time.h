#pragma once

#include <absl/time/time.h>

#include <string>

namespace ptop {

// Local time is what the C library says it is, as for date(1). Abseil's own local zone takes a POSIX rule
// such as TZ=JST-9 for UTC.

// How far the local clock was ahead of UTC at that time.
absl::Duration LocalOffset(absl::Time time);
// `format` is strftime's.
std::string FormatLocalTime(const std::string& format, absl::Time time);

}  // namespace ptop
