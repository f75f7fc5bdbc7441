#include "collector/plan/event_trial.h"

#include <algorithm>
#include <cerrno>

namespace ptop {
namespace {

bool HappensOnlyInKernel(const perf_event_attr& attr) {
  return IsSoftwareEvent(attr, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
         IsSoftwareEvent(attr, PERF_COUNT_SW_CPU_MIGRATIONS) ||
         IsSoftwareEvent(attr, PERF_COUNT_SW_CGROUP_SWITCHES) || attr.type == PERF_TYPE_TRACEPOINT;
}

class EventTrial {
 public:
  EventTrial(const PlanningContext& context, int cpu) : context_(context), cpu_(cpu) {}

  // Gives errno, or zero with `attr` as it opened.
  int Fit(perf_event_attr& attr, bool most_precise) const {
    if (most_precise) attr.precise_ip = 3;
    while (most_precise && attr.precise_ip > 0 && !Opens(attr)) --attr.precise_ip;
    const int error = ErrorOf(attr);
    if (error != EOPNOTSUPP || attr.exclude_host) return error;
    // Some PMUs cannot count in guests, and must be told not to.
    perf_event_attr host_only = attr;
    host_only.exclude_guest = 1;
    if (!Opens(host_only)) return error;
    attr = host_only;
    return 0;
  }

  Status Blame(int error, const perf_event_attr& attr, const std::string& name) const {
    const PerfPolicy& policy = context_.access.policy;
    if (error == EMFILE || error == ENFILE || error == EBUSY) return ExplainOpenError(error, name, policy);
    if (Status culprit = BlameOption(attr, name); !culprit.ok()) return culprit;
    if (error == EACCES || error == EPERM) return ExplainOpenError(error, name, policy);
    if (attr.type == PERF_TYPE_SOFTWARE)
      return Failure("this kernel lacks the event {}; `ptop list` shows what it has", name);
    if (!HasCounters() && attr.sample_type & PERF_SAMPLE_BRANCH_STACK) return NoBranchRecords(name);
    if (!HasCounters()) {
      return Failure(
          "cannot sample {}: this machine shows no hardware counters, as in most virtual machines; use -e "
          "cpu-clock, "
          "or give the guest a virtual PMU",
          name);
    }
    return Failure("this CPU cannot sample {} ({}); `ptop list` shows what it can", name, ErrnoText(error));
  }

 private:
  int ErrorOf(const perf_event_attr& attr) const {
    return context_.access.Try(context_.open_event, attr, cpu_);
  }
  bool Opens(const perf_event_attr& attr) const { return ErrorOf(attr) == 0; }

  bool HasCounters() const {
    perf_event_attr cycles = context_.access.Quiet();
    cycles.type = PERF_TYPE_HARDWARE;
    cycles.config = PERF_COUNT_HW_CPU_CYCLES;
    return ErrorOf(cycles) != ENOENT;
  }

  static Status NoBranchRecords(const std::string& name) {
    return Failure(
        "this machine gives no such branch records with {}: they take a hardware event and a CPU with LBR or "
        "BRBE, "
        "which virtual machines seldom have; leave out -b and -j",
        name);
  }

  // Takes away one thing after another, until it opens.
  Status BlameOption(perf_event_attr attr, const std::string& name) const {
    attr.sample_type &= ~uint64_t{PERF_SAMPLE_BRANCH_STACK};
    if (Opens(attr)) return NoBranchRecords(name);
    attr.sample_type &= ~uint64_t{PERF_SAMPLE_REGS_INTR};
    if (Opens(attr)) {
      return Failure(
          "the kernel withholds interrupt registers, as it does in lockdown (see "
          "/sys/kernel/security/lockdown); leave out -I and reg.NAME");
    }
    attr.precise_ip = 0;
    if (Opens(attr))
      return Failure("this machine cannot sample {} that precisely; use fewer p's, or :P", name);
    attr.exclude_user = attr.exclude_hv = attr.exclude_idle = attr.exclude_host = attr.exclude_guest = 0;
    attr.exclude_kernel = !context_.access.kernel;
    if (Opens(attr)) return Failure("the counter behind {} takes no such modifiers; leave them out", name);
    attr.freq = 0;
    attr.sample_period = 0;
    if (Opens(attr))
      return Failure("{} can be counted here but not sampled; use another, such as cpu-clock", name);
    return OkStatus();
  }

  const PlanningContext& context_;
  const int cpu_;
};

}  // namespace

Status TryOutEvent(EventSpec& event, const PlanningContext& context) {
  bool runs_somewhere = false;
  for (EventEncoding& encoding : event.encodings) {
    perf_event_attr& attr = encoding.attr;
    if (!context.access.kernel) {
      if (event.asks_for_kernel || HappensOnlyInKernel(attr))
        return context.access.policy.Refusal(event.name, 1);
      attr.exclude_kernel = attr.exclude_callchain_kernel = 1;
    }
    const auto cpu = std::find_if(context.cpus.begin(), context.cpus.end(),
                                  [&](int each) { return encoding.Covers(each); });
    if (cpu == context.cpus.end()) continue;
    runs_somewhere = true;
    // Closing a tracepoint takes tens of milliseconds, and some members open only beside their leader.
    const bool hardware_member = !attr.disabled && attr.type != PERF_TYPE_SOFTWARE;
    if (hardware_member && event.most_precise) attr.precise_ip = 2;
    if (hardware_member || (attr.type == PERF_TYPE_TRACEPOINT && !attr.branch_sample_type)) continue;
    const EventTrial trial(context, *cpu);
    if (const int error = trial.Fit(attr, event.most_precise)) return trial.Blame(error, attr, event.name);
  }
  if (!runs_somewhere) return Failure("none of the chosen CPUs has the event {}; change -C", event.name);
  return OkStatus();
}

}  // namespace ptop
