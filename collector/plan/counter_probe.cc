#include "collector/plan/counter_probe.h"

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <ctime>
#include <optional>

#include "base/clock.h"
#include "base/unique_fd.h"

namespace ptop {
namespace {

constexpr uint64_t kProbePeriodCycles = 100'000;
// Of CPU time. Long enough for a turn at a counter that other events share.
constexpr uint64_t kProbePatienceNanos = 20 * kNanosPerMilli;
constexpr int kProbeAttempts = 4;

// Nothing if the thread has moved to another CPU.
std::optional<bool> SpinsWithoutASample(const perf_event_mmap_page& ring, int cpu) {
  const uint64_t deadline = NowNanos(CLOCK_THREAD_CPUTIME_ID) + kProbePatienceNanos;
  while (sched_getcpu() == cpu) {
    if (NowNanos(CLOCK_THREAD_CPUTIME_ID) > deadline) return true;
    for (int look = 0; look < 50'000; ++look) {
      if (__atomic_load_n(&ring.data_head, __ATOMIC_RELAXED) != 0) return false;
    }
  }
  return std::nullopt;
}

}  // namespace

bool CountersAreSilent(const PlanningContext& context) {
  // The machine's first event on a task makes the kernel wait for all CPUs.
  OpenRequest request{.attr = context.access.Quiet(), .tid = context.access.whole_machine ? -1 : gettid()};
  request.attr.type = PERF_TYPE_HARDWARE;
  request.attr.config = PERF_COUNT_HW_CPU_CYCLES;
  request.attr.sample_period = kProbePeriodCycles;
  request.attr.exclude_guest = 1;
  request.attr.disabled = 0;
  const size_t bytes = 2 * sysconf(_SC_PAGESIZE);
  for (int attempt = 0; attempt < kProbeAttempts; ++attempt) {
    request.cpu = sched_getcpu();
    const UniqueFd event(context.open_event(request));
    void* const ring = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, event.get(), 0);
    if (ring == MAP_FAILED) return false;
    const std::optional<bool> silent =
        SpinsWithoutASample(*static_cast<perf_event_mmap_page*>(ring), request.cpu);
    munmap(ring, bytes);
    if (silent) return *silent;
  }
  return false;
}

}  // namespace ptop
