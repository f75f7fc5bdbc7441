#include "collector/plan/kernel_access.h"

#include <linux/capability.h>
#include <linux/magic.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>

#include "base/unique_fd.h"
#include "collector/proc/kernel_files.h"
#include "collector/records/ring.h"

namespace ptop {
namespace {

bool HasAdminCapability() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
  return syscall(SYS_capget, &header, sets) == 0 && (sets[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN));
}

perf_event_attr BareDummyEvent() {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_DUMMY;
  attr.sample_type = kLiveSampleType;
  attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID;
  attr.sample_id_all = 1;
  attr.disabled = 1;
  attr.exclude_kernel = 1;
  return attr;
}

// What some kernels in use lack. Build ids in mappings are left out on purpose: the kernel leaks their flag
// into the records of other events, which crashes a `perf record` that runs beside us.
constexpr void (*kOptionalKernelFeatures[])(perf_event_attr&) = {
    [](perf_event_attr& attr) { attr.mmap2 = 1; },
    [](perf_event_attr& attr) { attr.comm_exec = 1; },
    [](perf_event_attr& attr) {
      attr.use_clockid = 1;
      attr.clockid = CLOCK_MONOTONIC;
    },
    [](perf_event_attr& attr) { attr.ksymbol = 1; },
    [](perf_event_attr& attr) {
      attr.cgroup = 1;
      attr.sample_type |= PERF_SAMPLE_CGROUP;
    },
    [](perf_event_attr& attr) { attr.read_format |= PERF_FORMAT_LOST; },
};

perf_event_attr ProbeTrackingEvent(const KernelAccess& access, const EventOpener& open_event, int cpu) {
  perf_event_attr known = BareDummyEvent();
  known.mmap = known.comm = known.task = 1;
  perf_event_attr all = known;
  for (const auto add : kOptionalKernelFeatures) add(all);
  if (access.Try(open_event, all, cpu) == 0) return all;
  for (const auto add : kOptionalKernelFeatures) {
    perf_event_attr more = known;
    add(more);
    if (access.Try(open_event, more, cpu) == 0) known = more;
  }
  return known;
}

Status ExplainTotalRefusal(int error, const PerfPolicy& policy) {
  if (error == EACCES && policy.paranoid > 2 && !policy.admin) return policy.Refusal("sampling", 2);
  if (policy.seccomp && (error == EPERM || error == ENOSYS)) {
    return Failure(
        "a seccomp filter forbids perf_event_open, as most containers' does; start the container with "
        "`--cap-add PERFMON`, or run ptop on the host");
  }
  if (error == ENOSYS)
    return Failure("this kernel has no perf events; use one built with CONFIG_PERF_EVENTS");
  if (error != EACCES && error != EPERM) return ExplainOpenError(error, "dummy", policy);
  return Failure(
      "the kernel refuses perf events although kernel.perf_event_paranoid is {}, so a security module or a "
      "user "
      "namespace forbids them; run ptop as root on the host, and see: sudo dmesg | grep -i denied",
      policy.paranoid);
}

}  // namespace

PerfPolicy PerfPolicy::OfThisProcess(const std::string& sysctls) {
  PerfPolicy policy{
      .root = geteuid() == 0, .admin = HasAdminCapability(), .seccomp = prctl(PR_GET_SECCOMP) == 2};
  policy.paranoid = ReadKernelNumber(sysctls + "/perf_event_paranoid").value_or(policy.paranoid);
  policy.max_sample_rate = ReadMaxSampleRate(sysctls).value_or(policy.max_sample_rate);
  return policy;
}

std::string PerfPolicy::Remedy(int level) const {
  const std::string sysctl = fmt::format("sudo sysctl kernel.perf_event_paranoid={}", level);
  if (!root) return "run ptop with sudo, or allow it with: " + sysctl;
  return fmt::format(
      "root lacks the capability here, so start the container with `--cap-add {}`, or on the host: {}",
      paranoid > 2 ? "SYS_ADMIN" : "PERFMON", sysctl);
}

Status PerfPolicy::Refusal(std::string_view what, int level) const {
  return Failure("{} needs privilege while kernel.perf_event_paranoid is {}; {}", what, paranoid,
                 Remedy(level));
}

perf_event_attr KernelAccess::Quiet() const {
  perf_event_attr attr = BareDummyEvent();
  attr.use_clockid = tracking.use_clockid;
  attr.clockid = tracking.clockid;
  return attr;
}

int KernelAccess::Try(const EventOpener& open_event, const perf_event_attr& attr, int cpu) const {
  const int result = open_event({.attr = attr, .tid = whole_machine ? -1 : getpid(), .cpu = cpu});
  const UniqueFd opened(result);
  return opened.valid() ? 0 : -result;
}

StatusOr<KernelAccess> ProbeKernelAccess(const EventOpener& open_event, int cpu, const PerfPolicy& policy) {
  // Without it every process looks as if it had ended, and the profile would be empty.
  if (struct statfs mounted{}; statfs("/proc", &mounted) != 0 || mounted.f_type != PROC_SUPER_MAGIC)
    return Failure("sampling needs /proc, which is not mounted here; run: mount -t proc proc /proc");
  KernelAccess access{.policy = policy, .whole_machine = true, .kernel = true};
  perf_event_attr with_kernel = BareDummyEvent();
  with_kernel.exclude_kernel = 0;
  if (access.Try(open_event, with_kernel, cpu) != 0) {
    access.whole_machine = false;
    access.kernel = access.Try(open_event, with_kernel, cpu) == 0;
    const int error = access.kernel ? 0 : access.Try(open_event, BareDummyEvent(), cpu);
    if (error != 0) return ExplainTotalRefusal(error, policy);
  }
  access.tracking = ProbeTrackingEvent(access, open_event, cpu);
  return access;
}

Status ExplainOpenError(int error, std::string_view event, const PerfPolicy& policy) {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  switch (error) {
    case EMFILE:
      return Failure(
          "the limit of {} open files is too low: each event takes one for each CPU and thread; raise it "
          "with: "
          "sudo prlimit --pid $$ --nofile={}",
          descriptors.rlim_cur, std::max<uint64_t>(uint64_t{descriptors.rlim_cur} * 8, 65536));
    case ENFILE:
      return Failure("the system has run out of open files; raise fs.file-max with sysctl");
    case EBUSY:
      return Failure(
          "cannot open {}: another program has the counters to itself; stop it, or use -e cpu-clock", event);
    case EACCES:
    case EPERM:
      return policy.Refusal(fmt::format("the event {}", event), -1);
    default:
      return Failure("cannot open the event {}: {}", event, ErrnoText(error));
  }
}

}  // namespace ptop
