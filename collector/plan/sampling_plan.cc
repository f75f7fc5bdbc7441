#include "collector/plan/sampling_plan.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "arch/architecture.h"
#include "base/clock.h"
#include "base/text.h"

namespace ptop {

bool SamplingPlan::FollowsBursts(size_t event) const {
  const perf_event_attr& each = attr(event);
  return events[event].default_rate && each.type == PERF_TYPE_SOFTWARE && !each.freq &&
         each.sample_period != 0;
}

bool SamplingPlan::AnyFollowsBursts() const {
  for (size_t event = 0; event < events.size(); ++event) {
    if (FollowsBursts(event)) return true;
  }
  return false;
}

bool SamplingPlan::HasLeaderSampling() const {
  return std::any_of(events.begin(), events.end(),
                     [](const EventSpec& event) { return event.leader_sampling; });
}

bool SamplingPlan::HasHardwareEvents() const {
  return std::any_of(events.begin(), events.end(),
                     [](const EventSpec& event) { return IsHardwareEvent(event.encodings[0].attr); });
}

bool SamplingPlan::IsPerCpuOnly() const {
  return std::any_of(events.begin(), events.end(), [](const EventSpec& event) { return event.per_cpu_only; });
}

Status SamplingPlan::CheckRegister(const std::string& name) const {
  ASSIGN_OR_RETURN(const uint64_t bit, RegisterBit(name));
  for (size_t event = 0; event < events.size(); ++event) {
    const perf_event_attr& each = attr(event);
    // These are counted by a call in the kernel, not by an interrupt, so their registers would be zeros.
    const bool by_call = each.type == PERF_TYPE_TRACEPOINT ||
                         (each.type == PERF_TYPE_SOFTWARE && (each.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                              each.config == PERF_COUNT_SW_CPU_MIGRATIONS));
    if (by_call)
      return UsageError(
          "the kernel saves no registers for {}, so reg.{} needs another event, such as cpu-clock",
          events[event].name, name);
    if ((each.sample_regs_intr & bit) == 0)
      return Failure("registers are not being sampled; start ptop with -s reg.{}", name);
  }
  return OkStatus();
}

StatusOr<uint64_t> RegisterBit(const std::string& name) {
  const Architecture& host = ArchitectureOf(HostArch());
  const std::optional<int> number = host.PerfRegisterNamed(name);
  if (number && (host.perf_mask >> *number & 1)) return uint64_t{1} << *number;
  std::vector<std::string> known;
  for (size_t bit = 0; bit < host.perf_names.size(); ++bit) {
    if (host.perf_mask >> bit & 1) known.push_back(Lowercase(host.perf_names[bit]));
  }
  return UsageError("no register '{}' can be sampled on {}; choose from {}", name, host.name,
                    fmt::join(known, ", "));
}

uint64_t SamplingPlan::NanosPerSample() const {
  const perf_event_attr& first = attr(0);
  if (!first.freq) return IsClockEvent(first) ? first.sample_period : 0;
  return MeasuresTime(first) ? kNanosPerSecond / first.sample_freq : 0;
}

uint64_t SamplingPlan::SamplesPerSecond() const {
  uint64_t total = 0;
  bool unpredictable = false;
  for (size_t event = 0; event < events.size(); ++event) {
    const perf_event_attr& each = attr(event);
    if (each.freq) {
      total += each.sample_freq;
    } else if (each.sample_period != 0 && IsClockEvent(each)) {
      total += kNanosPerSecond / each.sample_period;
    } else if (FollowsBursts(event)) {
      // Small samples cost little room, and with more of it a burst is not lost before the period can grow.
      total += each.sample_type & PERF_SAMPLE_STACK_USER ? burst_rate : 25 * burst_rate;
    } else {
      unpredictable |= each.sample_period != 0;
    }
  }
  if (unpredictable) total += attr(0).sample_type & PERF_SAMPLE_STACK_USER ? 4'000 : 100'000;
  return std::max<uint64_t>(total, 1);
}

std::vector<RecordedEvent> SamplingPlan::Describe() const {
  std::vector<RecordedEvent> described;
  for (size_t event = 0; event < events.size(); ++event) {
    const perf_event_attr& each = attr(event);
    described.push_back(
        {.description = {.name = events[event].name,
                         .unit = IsClockEvent(each) ? Unit::kCpuNanoseconds : Unit::kCount,
                         .has_stacks = (each.sample_type & PERF_SAMPLE_CALLCHAIN) != 0,
                         .frequency = each.freq ? each.sample_freq : 0,
                         .fixed_period = each.freq || FollowsBursts(event) ? 0 : each.sample_period,
                         .group = events[event].group,
                         .group_name = events[event].group_name},
         .attr = each});
  }
  return described;
}

void SamplingPlan::SetStackDump(uint32_t bytes) {
  for (EventSpec& event : events) {
    for (EventEncoding& encoding : event.encodings) encoding.attr.sample_stack_user = bytes;
  }
}

void SamplingPlan::SetFrequency(uint64_t frequency) {
  for (EventSpec& event : events) {
    for (EventEncoding& encoding : event.encodings) encoding.attr.sample_freq = frequency;
  }
}

}  // namespace ptop
