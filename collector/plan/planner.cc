#include "collector/plan/planner.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "arch/architecture.h"
#include "base/clock.h"
#include "collector/events/event_parser.h"
#include "collector/plan/counter_probe.h"
#include "collector/plan/event_trial.h"

namespace ptop {
namespace {

constexpr uint64_t kShortestClockPeriod = 10'000;
// A bursty event has only a few periods to choose from, so its real rate is mostly far below this budget.
constexpr uint64_t kBurstRateOverDefault = 4;

StatusOr<uint64_t> InterruptRegisterMask(const SamplingOptions& options, const Needs& needs) {
  const Architecture& host = ArchitectureOf(HostArch());
  std::vector<std::string> names = options.interrupt_registers.value_or(std::vector<std::string>());
  uint64_t mask = options.interrupt_registers && names.empty() ? host.perf_mask : 0;
  names.insert(names.end(), needs.registers.begin(), needs.registers.end());
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(const uint64_t bit, RegisterBit(name));
    mask |= bit;
  }
  return mask;
}

// The fields that the samples of all events have.
StatusOr<perf_event_attr> SampleContents(const SamplingOptions& options, const Needs& needs,
                                         const KernelAccess& access) {
  perf_event_attr contents = access.tracking;
  if (options.stacks != StackCollection::kNone) contents.sample_type |= PERF_SAMPLE_CALLCHAIN;
  contents.exclude_callchain_kernel = options.user_stacks_only;
  if (options.stacks == StackCollection::kUnwind) {
    contents.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    contents.sample_regs_user = ArchitectureOf(HostArch()).perf_mask;
  }
  ASSIGN_OR_RETURN(contents.sample_regs_intr, InterruptRegisterMask(options, needs));
  if (contents.sample_regs_intr != 0) contents.sample_type |= PERF_SAMPLE_REGS_INTR;
  if (!options.branch_filter.empty()) {
    contents.sample_type |= PERF_SAMPLE_BRANCH_STACK;
    ASSIGN_OR_RETURN(contents.branch_sample_type, ParseBranchFilter(options.branch_filter));
  }
  if (needs.mode == Mode::kMemory)
    contents.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
  return contents;
}

void SetSampleContents(const perf_event_attr& contents, perf_event_attr& attr) {
  attr.size = sizeof attr;
  attr.disabled = 1;
  attr.sample_id_all = 1;
  attr.use_clockid = contents.use_clockid;
  attr.clockid = contents.clockid;
  attr.read_format = contents.read_format;
  attr.sample_type = contents.sample_type;
  attr.exclude_callchain_kernel = contents.exclude_callchain_kernel;
  attr.sample_regs_user = contents.sample_regs_user;
  attr.sample_regs_intr = contents.sample_regs_intr;
  attr.branch_sample_type = contents.branch_sample_type;
}

void SetSamplingRate(const SamplingOptions& options, const PlanningContext& context, const EventSpec& event,
                     perf_event_attr& attr) {
  const uint64_t highest = context.access.policy.max_sample_rate;
  const uint64_t fastest = IsClockEvent(attr) ? kNanosPerSecond / kShortestClockPeriod : highest;
  const uint64_t chosen = options.max_frequency ? fastest : options.frequency;
  // A leader that reads its group cannot take turns, so the kernel must pick its period.
  const bool bursty = attr.type == PERF_TYPE_SOFTWARE && !IsClockEvent(attr) && !event.leader_sampling;
  const bool starts_with_every_one =
      bursty || (attr.type == PERF_TYPE_TRACEPOINT && options.every_tracepoint);
  if (attr.sample_period != 0) {
    // The event's own terms win.
  } else if (options.period != 0 || (chosen == 0 && starts_with_every_one)) {
    attr.sample_period = std::max<uint64_t>(options.period, 1);
  } else {
    attr.freq = 1;
    attr.sample_freq = chosen != 0 ? chosen : context.default_frequency;
  }
  // The kernel lowers this limit by itself, so a rate that worked yesterday must not fail today.
  if (attr.freq) attr.sample_freq = std::min<uint64_t>(attr.sample_freq, highest);
  // Asked for its period, a software event ignores a fixed one and samples every occurrence.
  if (attr.freq) attr.sample_type |= PERF_SAMPLE_PERIOD;
}

Status CheckSamplingRate(const perf_event_attr& attr) {
  if (attr.sample_period > INT64_MAX) return UsageError("a period must be below 2^63");
  if (IsClockEvent(attr) &&
      (attr.freq ? kNanosPerSecond / attr.sample_freq : attr.sample_period) < kShortestClockPeriod) {
    return UsageError(
        "a clock fires at most {} times a second: its period is in nanoseconds, and must be at least {}",
        kNanosPerSecond / kShortestClockPeriod, kShortestClockPeriod);
  }
  return OkStatus();
}

void SetGroupRole(const EventSpec& event, bool leads, perf_event_attr& attr) {
  if (event.leader_sampling && leads) {
    attr.sample_type |= PERF_SAMPLE_READ;
    attr.read_format |= PERF_FORMAT_GROUP;
  }
  if (leads) return;
  attr.disabled = attr.pinned = attr.exclusive = 0;
  if (!event.leader_sampling) return;
  attr.freq = 0;
  attr.sample_period = 0;
  attr.sample_type &= ~uint64_t{PERF_SAMPLE_BRANCH_STACK};
}

// A kernel in lockdown does not.
bool GivesRegisters(const PlanningContext& context) {
  perf_event_attr attr = context.access.Quiet();
  attr.sample_type |= PERF_SAMPLE_REGS_INTR;
  attr.sample_regs_intr = ArchitectureOf(HostArch()).perf_mask;
  return context.access.Try(context.open_event, attr, context.cpus.front()) == 0;
}

Status CompleteEvents(std::vector<EventSpec>& events, const SamplingOptions& options,
                      const perf_event_attr& contents, const PlanningContext& context) {
  for (size_t index = 0; index < events.size(); ++index) {
    EventSpec& event = events[index];
    event.leader_sampling &= event.group >= 0;
    event.default_rate = !options.HasRate() && event.encodings[0].attr.sample_period == 0;
    for (EventEncoding& encoding : event.encodings) {
      SetSampleContents(contents, encoding.attr);
      // A precise event would take them from its hardware record, at a cost.
      if (options.spare_registers && encoding.attr.precise_ip == 0 && !event.most_precise &&
          GivesRegisters(context)) {
        encoding.attr.sample_type |= PERF_SAMPLE_REGS_INTR;
        encoding.attr.sample_regs_intr = ArchitectureOf(HostArch()).perf_mask;
      }
      SetSamplingRate(options, context, event, encoding.attr);
      RETURN_IF_ERROR(CheckSamplingRate(encoding.attr));
      SetGroupRole(event, event.group < 0 || event.group == static_cast<int>(index), encoding.attr);
    }
    const size_t leader = event.group < 0 ? index : event.group;
    RETURN_IF_ERROR(TryOutEvent(event, std::span(events).subspan(leader, index - leader), context));
  }
  return OkStatus();
}

// The first of them that works is used.
std::vector<std::vector<std::string>> CandidateEventLists(const SamplingOptions& options,
                                                          const Needs& needs) {
  if (!options.events.empty()) return {options.events};
  if (needs.mode == Mode::kMemory) return {{"mem-loads/ldlat=30/P"}, {"ibs_op//"}};
  if (!options.branch_filter.empty()) return {{"cycles"}};
  return {{"cycles"}, {"cpu-clock"}};
}

// By the cores' own counters, as `cycles` is.
bool IsCountedByCores(const EventSpec& event) {
  const EventEncoding& encoding = event.encodings[0];
  return IsHardwareEvent(encoding.attr) &&
         (encoding.attr.type < PERF_TYPE_MAX || !encoding.listed_cores.empty());
}

// The default falls back to the clock. An event that was asked for is never replaced.
Status AvoidSilentCounters(SamplingOptions options, const Needs& needs, const PlanningContext& context,
                           SamplingPlan& plan) {
  if (std::none_of(plan.events.begin(), plan.events.end(), IsCountedByCores) || !CountersAreSilent(context))
    return OkStatus();
  const bool falls_back =
      options.events.empty() && CandidateEventLists(options, needs).back()[0] == "cpu-clock";
  plan.notes.emplace_back(
      fmt::format("this machine's hardware counters open but never fire, as in some virtual machines{}",
                  falls_back ? ", so ptop samples cpu-clock" : "; use -e cpu-clock"));
  if (!falls_back) return OkStatus();
  options.events = {"cpu-clock"};
  ASSIGN_OR_RETURN(plan.events, ChooseEvents(options, needs, context));
  return OkStatus();
}

// Before Linux 6.12, an event that reads its group cannot be inherited.
bool CanInheritGroupReads(const PlanningContext& context) {
  perf_event_attr attr = context.access.Quiet();
  attr.inherit = 1;
  attr.sample_type |= PERF_SAMPLE_READ;
  return context.access.Try(context.open_event, attr, context.cpus.front()) == 0;
}

}  // namespace

StatusOr<std::vector<EventSpec>> ChooseEvents(const SamplingOptions& options, const Needs& needs,
                                              const PlanningContext& context) {
  ASSIGN_OR_RETURN(const perf_event_attr contents, SampleContents(options, needs, context.access));
  Status last;
  for (const std::vector<std::string>& lists : CandidateEventLists(options, needs)) {
    StatusOr<std::vector<EventSpec>> events = ParseEvents(lists, options.group, context.catalog);
    last = events.ok() ? CompleteEvents(*events, options, contents, context) : events.status();
    if (last.ok()) return events;
  }
  if (needs.mode != Mode::kMemory || !options.events.empty()) return last;
  if (!context.access.whole_machine && context.catalog.Find("ibs_op", "").ok())
    return context.access.policy.Refusal("sampling memory accesses on this AMD machine", 0);
  return Failure(
      "this machine cannot sample memory accesses: that takes Intel's mem-loads or AMD's IBS, which virtual "
      "machines seldom have; `-e page-faults` gives the addresses of faults alone");
}

StatusOr<SamplingPlan> PlanSampling(const SamplingOptions& options, const Needs& needs,
                                    const PlanningContext& context) {
  const KernelAccess& access = context.access;
  SamplingPlan plan;
  ASSIGN_OR_RETURN(plan.events, ChooseEvents(options, needs, context));
  RETURN_IF_ERROR(AvoidSilentCounters(options, needs, context, plan));
  plan.default_rate =
      !options.HasRate() && std::all_of(plan.events.begin(), plan.events.end(), [&](const EventSpec& event) {
        return event.encodings[0].attr.freq &&
               event.encodings[0].attr.sample_freq == context.default_frequency;
      });
  for (const std::string& name : needs.registers) RETURN_IF_ERROR(plan.CheckRegister(name));
  plan.highest_frequency = access.policy.max_sample_rate;
  plan.burst_rate = kBurstRateOverDefault * options.default_frequency;
  plan.burst_budget = std::min<uint64_t>(plan.burst_rate * context.cpus.size(), options.sample_budget);
  plan.inheritable = !plan.HasLeaderSampling() || CanInheritGroupReads(context);
  if (options.frequency > access.policy.max_sample_rate) {
    plan.notes.emplace_back(
        fmt::format("the rate is {1} Hz, the kernel's limit; to get {0}, run: sudo sysctl "
                    "kernel.perf_event_max_sample_rate={0}",
                    options.frequency, access.policy.max_sample_rate));
  }
  if (!access.kernel)
    plan.notes.emplace_back("kernel time is hidden; to see it, " + access.policy.Remedy(1),
                            Note::kUnsampledPart);
  return plan;
}

}  // namespace ptop
