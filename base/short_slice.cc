#include "base/short_slice.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

namespace ptop {

void AskForShortSlices() {
  constexpr uint64_t kShortestSliceNanos = 100'000;
  // The kernel's sched_attr, which older C libraries lack.
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
  } attr{};
  if (syscall(SYS_sched_getattr, 0, &attr, sizeof attr, 0) != 0 || attr.policy != SCHED_OTHER) return;
  attr.runtime = kShortestSliceNanos;
  syscall(SYS_sched_setattr, 0, &attr, 0);
}

}  // namespace ptop
