#include "collector/proc/sample_clock.h"

#include <cinttypes>
#include <cstdio>

#include "base/clock.h"
#include "collector/proc/kernel_files.h"

namespace ptop {

uint64_t SampleClockNanos() {
  static const int64_t offset = [] {
    int64_t seconds = 0, nanos = 0;
    std::sscanf(ReadKernelText("/proc/self/timens_offsets").value_or("").c_str(), "%*s %" SCNd64 " %" SCNd64,
                &seconds, &nanos);
    return seconds * int64_t{kNanosPerSecond} + nanos;
  }();
  return NowNanos() - offset;
}

}  // namespace ptop
