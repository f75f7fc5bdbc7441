#include "collector/plan/event_opener.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "collector/proc/kernel_files.h"

namespace ptop {

int OpenEventDirectly(const OpenRequest& request) {
  perf_event_attr attr = request.attr;  // The kernel may write its own size here.
  const bool in_cgroup = request.cgroup_fd >= 0;
  const unsigned long flags = PERF_FLAG_FD_CLOEXEC | (in_cgroup ? PERF_FLAG_PID_CGROUP : 0);
  const long fd = syscall(SYS_perf_event_open, &attr, in_cgroup ? request.cgroup_fd : request.tid,
                          request.cpu, request.group_fd, flags);
  return fd < 0 ? -errno : static_cast<int>(fd);
}

std::optional<uint64_t> ReadMaxSampleRate(const std::string& sysctls) {
  return ReadKernelNumber(sysctls + "/perf_event_max_sample_rate");
}

EventOpener WithinRateLimit(EventOpener open_event, std::string sysctls) {
  return [open_event = std::move(open_event), sysctls = std::move(sysctls)](const OpenRequest& request) {
    const int result = open_event(request);
    if (result != -EINVAL || !request.attr.freq) return result;
    OpenRequest slower = request;
    slower.attr.sample_freq = ReadMaxSampleRate(sysctls).value_or(UINT64_MAX);
    return slower.attr.sample_freq < request.attr.sample_freq ? open_event(slower) : result;
  };
}

// It is always enabled, so that the other event's own switch is the only one.
UniqueFd OpenCompanion(const EventOpener& open_event, uint64_t config, OpenRequest& request) {
  OpenRequest leader = request;
  perf_event_attr& attr = leader.attr;
  attr.config = config;
  attr.config1 = attr.sample_period = attr.sample_type = attr.branch_sample_type = 0;
  attr.freq = attr.precise_ip = attr.disabled = attr.enable_on_exec = 0;
  UniqueFd opened(open_event(leader));
  request.group_fd = opened.get();
  request.attr.pinned = request.attr.exclusive = 0;
  return opened;
}

}  // namespace ptop
