#include "collector/plan/event_trial.h"

#include <algorithm>
#include <cerrno>
#include <vector>

#include <unistd.h>

#include "base/unique_fd.h"

namespace ptop {
namespace {

bool HappensOnlyInKernel(const perf_event_attr& attr) {
  return IsSoftwareEvent(attr, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
         IsSoftwareEvent(attr, PERF_COUNT_SW_CPU_MIGRATIONS) ||
         IsSoftwareEvent(attr, PERF_COUNT_SW_CGROUP_SWITCHES) || attr.type == PERF_TYPE_TRACEPOINT;
}

// On a machine with several kinds of core, a generic event has its PMU in the upper half of config.
bool NamesItsPmu(const perf_event_attr& attr) {
  return (attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE) &&
         attr.config >> PERF_PMU_TYPE_SHIFT != 0;
}

// Of one event on one CPU. Functions that give an int give errno, or zero.
class EventTrial {
 public:
  EventTrial(const PlanningContext& context, const EventSpec& event, std::span<const EventSpec> group,
             int cpu)
      : context_(context), event_(event), group_(group), cpu_(cpu) {}

  // On success, `encoding` is as it opened.
  int Fit(EventEncoding& encoding) const {
    if (!event_.most_precise) return FitToGuests(encoding);
    // Without any precision, a counter tells nothing of the memory that was accessed.
    const int least = (encoding.attr.sample_type & PERF_SAMPLE_DATA_SRC) != 0;
    for (int precision = 3;; --precision) {
      encoding.attr.precise_ip = precision;
      const int error = FitToGuests(encoding);
      if (error == 0 || precision == least) return error;
    }
  }

  // Before Linux 6.2 AMD's IBS cannot, and it is what makes `cycles` precise there.
  bool CanFollowTasks(const EventEncoding& encoding) const {
    const bool plain = encoding.attr.type < PERF_TYPE_MAX || !encoding.listed_cores.empty();
    if (!IsHardwareEvent(encoding.attr) || (plain && encoding.attr.precise_ip == 0)) return true;
    return ErrorOf(encoding, getpid()) != EINVAL;
  }

  Status Blame(int error, const EventEncoding& encoding) const {
    const PerfPolicy& policy = context_.access.policy;
    const perf_event_attr& attr = encoding.attr;
    const std::string& name = event_.name;
    if (error == EMFILE || error == ENFILE || error == EBUSY) return ExplainOpenError(error, name, policy);
    if (error == ENODATA)
      return Failure("on this CPU, {} needs mem-loads-aux before it in its group; add that", name);
    if (!group_.empty()) return BlameMember(encoding);
    if (!context_.access.kernel &&
        (attr.branch_sample_type & (PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV)))
      return policy.Refusal("recording the kernel's branches", 1);
    if (Status culprit = BlameOption(encoding); !culprit.ok()) return culprit;
    if (error == EACCES || error == EPERM) return ExplainOpenError(error, name, policy);
    if (attr.type == PERF_TYPE_SOFTWARE)
      return Failure("this kernel lacks the event {}; `ptop list` shows what it has", name);
    if (!HasCounters() && attr.sample_type & PERF_SAMPLE_BRANCH_STACK) return NoBranchRecords(name);
    if (!HasCounters()) {
      return Failure(
          "cannot sample {}: this machine shows no hardware counters, as in most virtual machines; use -e "
          "cpu-clock, or give the guest a virtual PMU",
          name);
    }
    if (event_.encodings.size() > 1) {
      return Failure(
          "CPU {} cannot sample {} ({}); `ptop list` shows what all cores can, and PMU/{}/ picks one kind of "
          "core",
          cpu_, name, ErrnoText(error), name);
    }
    return Failure("this CPU cannot sample {} ({}); `ptop list` shows what it can", name, ErrnoText(error));
  }

 private:
  // An event that counts in guests keeps a virtual machine from taking the counters over, and so from
  // starting. But some PMUs cannot tell guests apart, and others cannot count in them.
  int FitToGuests(EventEncoding& encoding) const {
    const bool chooses = IsHardwareEvent(encoding.attr) && !event_.names_guests;
    int first_error = 0;
    for (const bool guests : {context_.guests, !context_.guests}) {
      EventEncoding fitted = encoding;
      if (chooses) fitted.attr.exclude_guest = !guests;
      const int error = FitToPmu(fitted);
      if (error == 0) {
        encoding = std::move(fitted);
        return 0;
      }
      if (first_error == 0) first_error = error;
      if (!chooses || (error != EINVAL && error != EOPNOTSUPP)) break;
    }
    return first_error;
  }

  int FitToPmu(EventEncoding& encoding) const {
    perf_event_attr& attr = encoding.attr;
    const int error = ErrorOf(encoding);
    if (error == ENOENT && NamesItsPmu(attr)) {
      // ARM's PMUs take that only from Linux 6.6. Without it, the CPU picks its own.
      attr.config &= PERF_HW_EVENT_MASK;
      return ErrorOf(encoding);
    }
    const Pmu* const pmu = error == ENODATA || error == EINVAL ? context_.catalog.PmuOf(attr) : nullptr;
    if (pmu == nullptr) return error;
    // AMD's IBS has no privilege filter, but newer kernels will discard samples for it.
    if (error == EINVAL) return pmu->SetField("swfilt", 1, attr).ok() ? ErrorOf(encoding) : error;
    // Intel's load latency needs a second event on some cores.
    const StatusOr<std::vector<EventSpec>> companion = context_.catalog.Find(pmu->name, "mem-loads-aux");
    if (event_.group >= 0 || !companion.ok()) return error;
    encoding.companion = companion->front().encodings[0].attr.config;
    return ErrorOf(encoding);
  }

  int ErrorOf(const EventEncoding& encoding) const {
    return ErrorOf(encoding, context_.access.whole_machine ? -1 : getpid());
  }

  int ErrorOf(const EventEncoding& encoding, int tid) const {
    std::vector<UniqueFd> opened;
    const auto request_for = [&](const EventEncoding& each) {
      OpenRequest request{each.attr, tid, cpu_, opened.empty() ? -1 : opened.front().get()};
      request.attr.disabled = opened.empty();
      return request;
    };
    for (const EventSpec& member : group_) {
      const EventEncoding* const earlier = member.On(cpu_);
      if (earlier != nullptr && !opened.emplace_back(context_.open_event(request_for(*earlier))).valid())
        return -opened.back().get();
    }
    OpenRequest request = request_for(encoding);
    if (encoding.companion &&
        !opened.emplace_back(OpenCompanion(context_.open_event, *encoding.companion, request)).valid())
      return -opened.back().get();
    return opened.emplace_back(context_.open_event(request)).valid() ? 0 : -opened.back().get();
  }

  bool Opens(EventEncoding encoding) const { return FitToGuests(encoding) == 0; }

  bool HasCounters() const {
    perf_event_attr cycles = context_.access.Quiet();
    cycles.type = PERF_TYPE_HARDWARE;
    cycles.config = PERF_COUNT_HW_CPU_CYCLES;
    return ErrorOf({cycles}) != ENOENT;
  }

  Status BlameMember(EventEncoding encoding) const {
    const EventTrial alone(context_, event_, {}, cpu_);
    if (const int error = alone.Fit(encoding)) return alone.Blame(error, encoding);
    return Failure(
        "{} does not fit in its group, which needs more counters than there are; make the group smaller",
        event_.name);
  }

  static Status NoBranchRecords(const std::string& name) {
    return Failure(
        "this machine gives no such branch records with {}: they take a hardware event and a CPU with LBR or "
        "BRBE, "
        "which virtual machines seldom have; leave out -b and -j",
        name);
  }

  // Takes away one thing after another, until it opens.
  Status BlameOption(EventEncoding encoding) const {
    perf_event_attr& attr = encoding.attr;
    const std::string& name = event_.name;
    attr.sample_type &= ~uint64_t{PERF_SAMPLE_BRANCH_STACK};
    if (Opens(encoding)) return NoBranchRecords(name);
    attr.sample_type &= ~uint64_t{PERF_SAMPLE_REGS_INTR};
    if (Opens(encoding)) {
      return Failure(
          "the kernel withholds interrupt registers, as it does in lockdown (see "
          "/sys/kernel/security/lockdown); leave out -I and reg.NAME");
    }
    attr.precise_ip = 0;
    if (Opens(encoding))
      return Failure("this machine cannot sample {} that precisely; use fewer p's, or :P", name);
    attr.exclude_user = attr.exclude_hv = attr.exclude_idle = attr.exclude_host = attr.exclude_guest = 0;
    attr.exclude_kernel = !context_.access.kernel;
    if (Opens(encoding))
      return Failure("the counter behind {} takes no such modifiers; leave them out", name);
    attr.freq = 0;
    attr.sample_period = 0;
    if (Opens(encoding))
      return Failure("{} can be counted here but not sampled; use another, such as cpu-clock", name);
    return OkStatus();
  }

  const PlanningContext& context_;
  const EventSpec& event_;
  const std::span<const EventSpec> group_;
  const int cpu_;
};

}  // namespace

Status TryOutEvent(EventSpec& event, std::span<const EventSpec> group, const PlanningContext& context) {
  bool runs_somewhere = false;
  for (EventEncoding& encoding : event.encodings) {
    perf_event_attr& attr = encoding.attr;
    if (!context.access.kernel) {
      if (event.asks_for_kernel || HappensOnlyInKernel(attr))
        return context.access.policy.Refusal(event.name, 1);
      attr.exclude_kernel = attr.exclude_callchain_kernel = 1;
      // Branch records take their levels from the event, and the hypervisor's need privilege too.
      if (!attr.exclude_user) attr.exclude_hv = 1;
    }
    const auto cpu = std::find_if(context.cpus.begin(), context.cpus.end(),
                                  [&](int each) { return encoding.Covers(each); });
    if (cpu == context.cpus.end()) continue;
    runs_somewhere = true;
    // Closing a tracepoint takes tens of milliseconds.
    if (attr.type == PERF_TYPE_TRACEPOINT && !attr.branch_sample_type) continue;
    const EventTrial trial(context, event, IsHardwareEvent(attr) ? group : std::span<const EventSpec>(),
                           *cpu);
    if (const int error = trial.Fit(encoding)) return trial.Blame(error, encoding);
    if (context.follows_tasks && context.access.whole_machine)
      event.per_cpu_only |= !trial.CanFollowTasks(encoding);
  }
  if (!runs_somewhere) return Failure("none of the chosen CPUs has the event {}; change -C", event.name);
  return OkStatus();
}

}  // namespace ptop
