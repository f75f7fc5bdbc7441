#include "collector/plan/event_opener.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace ptop {

int OpenEventDirectly(const OpenRequest& request) {
  perf_event_attr attr = request.attr;  // The kernel may write its own size here.
  const bool in_cgroup = request.cgroup_fd >= 0;
  const unsigned long flags = PERF_FLAG_FD_CLOEXEC | (in_cgroup ? PERF_FLAG_PID_CGROUP : 0);
  const long fd = syscall(SYS_perf_event_open, &attr, in_cgroup ? request.cgroup_fd : request.tid,
                          request.cpu, request.group_fd, flags);
  return fd < 0 ? -errno : static_cast<int>(fd);
}

}  // namespace ptop
