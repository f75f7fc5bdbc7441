#pragma once

#include <cstdint>

namespace ptop {

// The present, on the clock that live records carry: the host's monotonic one, which differs from NowNanos in
// a time namespace. Compare a record's time with nothing else.
uint64_t SampleClockNanos();

}  // namespace ptop
