#pragma once

#include <linux/perf_event.h>

#include <functional>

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

int OpenEventDirectly(const OpenRequest& request);

}  // namespace ptop
