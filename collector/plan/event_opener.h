#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/unique_fd.h"

namespace ptop {

// The arguments of one perf_event_open. The descriptors stay the caller's.
struct OpenRequest {
  perf_event_attr attr{};
  int tid = -1;
  int cpu = -1;
  int group_fd = -1;
  int cgroup_fd = -1;  // A cgroup's directory, in place of `tid`.
};

// Gives a new close-on-exec descriptor, or minus errno. LiveSource calls it on one thread at a time, at the
// start and whenever a CPU comes online, so it may ask a process that has more privilege.
using EventOpener = std::function<int(const OpenRequest&)>;

// The only place that calls perf_event_open.
int OpenEventDirectly(const OpenRequest& request);

// From the directory of the kernel's sysctls.
std::optional<uint64_t> ReadMaxSampleRate(const std::string& sysctls);
// The kernel lowers its limit on the sample rate when interrupts take long, as ptop's own may. This opener
// lowers an event's rate to the new limit, where `open_event` would fail.
EventOpener WithinRateLimit(EventOpener open_event, std::string sysctls);

// Opens an event that only counts, and has `request` join its group. If that fails, it holds minus errno.
UniqueFd OpenCompanion(const EventOpener& open_event, uint64_t config, OpenRequest& request);

}  // namespace ptop
