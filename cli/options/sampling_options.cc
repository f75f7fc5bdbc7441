#include "cli/options/sampling_options.h"

#include <unistd.h>

#include <cerrno>

#include "base/text.h"
#include "cli/options/values.h"

namespace ptop {
namespace {

Status SetFrequency(SamplingOptions& sampling, std::string_view text) {
  sampling.period = sampling.frequency = 0;
  sampling.max_frequency = Lowercase(text) == "max";
  if (sampling.max_frequency) return OkStatus();
  const StatusOr<int> frequency = ParsePositive(text);
  if (!frequency.ok()) return UsageError("'{}' is not a rate above zero, or max; columns are --fields", text);
  sampling.frequency = *frequency;
  return OkStatus();
}

Status SetPeriod(SamplingOptions& sampling, std::string_view text) {
  ASSIGN_OR_RETURN(sampling.period, ParseNumberBetween(text, 1, std::numeric_limits<int64_t>::max()));
  sampling.frequency = 0;
  sampling.max_frequency = false;
  return OkStatus();
}

Option PeriodOption(SamplingOptions& sampling) {
  Option option = Valued('c', "count", "N", "One sample for every N events, in place of a rate",
                         [&sampling](std::string_view text) { return SetPeriod(sampling, text); });
  option.excludes = "freq";
  return option;
}

Option InterruptRegistersOption(SamplingOptions& sampling) {
  const auto set = [&sampling](std::string_view text) {
    const std::string lowercase = Lowercase(text);
    const std::vector<std::string_view> names = Split(lowercase, ',');
    sampling.interrupt_registers.emplace(names.begin(), names.end());
    return OkStatus();
  };
  Option option =
      Valued('I', "intr-regs", "REGISTERS", "Sample these registers, or all, at the interrupt", set);
  option.kind = Option::Kind::kOptionalValue;
  return option;
}

// A wrong path would otherwise show only as missing names.
Option::Setter StoreReadablePath(std::string& target) {
  return [&target](std::string_view text) {
    target = text;
    if (access(target.c_str(), R_OK) == 0) return OkStatus();
    return Failure("cannot read {}: {}", target, ErrnoText(errno));
  };
}

}  // namespace

OptionGroup TargetOptions(Target& target) {
  return {"Target",
          {SwitchInto('a', "all-cpus", "The whole machine, even with a command; the default without one",
                      target.all_cpus),
           Valued('p', "pid", "PIDS", "These processes and all their descendants, present and future",
                  Append(target.pids, ParseIds)),
           Valued('t', "tid", "TIDS", "These threads", Append(target.tids, ParseIds)),
           Valued('u', "uid", "USER", "This user's processes", Store(target.user, ParseUser)),
           Valued('C', "cpu", "CPUS", "These CPUs, as 0,2-3", Append(target.cpus, ParseCpus)),
           Valued('G', "cgroup", "CGROUPS", "These cgroups, as system.slice/nginx.service",
                  Append(target.cgroups, ParseNames)),
           Valued(0, "unit", "UNITS", "These systemd units, as nginx", Append(target.units, ParseNames)),
           Valued(0, "container", "IDS", "These containers, by id or its start",
                  Append(target.containers, ParseNames)),
           Switch('i', "no-inherit", "Leave out children, and threads that start later",
                  [&target](bool on) { target.inherit = !on; }),
           Ignored(0, "all-cgroups"), Ignored(0, "force"), Ignored(0, "no-bpf-event"),
           Ignored(0, "num-thread-synthesize", "N"), Ignored(0, "proc-map-timeout", "MS"),
           Refused(0, "namespaces", "-s cgroup tells containers apart")}};
}

OptionGroup EventOptions(SamplingOptions& sampling) {
  constexpr uint64_t kHighestPriority = 99;
  return {
      "Events",
      {Valued('e', "event", "EVENT",
              "What to sample, as a,b or {a,b}; see ptop list (cycles, else cpu-clock)",
              [&sampling](std::string_view text) { return StoreText(sampling.events.emplace_back())(text); }),
       Valued('F', "freq", "HZ", "Samples a second on each CPU, or max (997, less on many busy CPUs)",
              [&sampling](std::string_view text) { return SetFrequency(sampling, text); }),
       PeriodOption(sampling),
       SwitchInto(0, "group", "Make the events one group, shown side by side", sampling.group),
       Switch(0, "wall", "Measure all of each thread's time: running, runnable and blocked",
              [&sampling](bool on) { sampling.measured = on ? Measured::kWall : Measured::kEvents; }),
       Switch(0, "off-cpu", "Measure only the time that threads spend blocked",
              [&sampling](bool on) { sampling.measured = on ? Measured::kOffCpu : Measured::kEvents; }),
       Switch('b', "branch-any", "Sample taken branches",
              [&sampling](bool on) { sampling.branch_filter = on ? "any" : ""; }),
       Valued('j', "branch-filter", "KINDS", "Sample these kinds of branch, as any_call,u",
              StoreText(sampling.branch_filter)),
       InterruptRegistersOption(sampling),
       Valued(
           'm', "mmap-pages", "SIZE", "Each ring's size, in pages or with B, K, M or G",
           Store(sampling.ring_bytes, [](std::string_view text) { return ParseBytes(text, getpagesize()); })),
       Valued('r', "realtime", "PRIORITY", "Read the rings at this SCHED_FIFO priority",
              Store(sampling.realtime_priority,
                    [](std::string_view text) { return ParseNumberBetween(text, 0, kHighestPriority); })),
       Refused(0, "overwrite"), Refused(0, "raw-trace"), Refused(0, "switch-on"), Refused(0, "switch-off"),
       Refused(0, "show-on-off-events")}};
}

OptionGroup StackOptions(SamplingOptions& sampling, CallGraphSpec& spec) {
  const auto collect = [&sampling, &spec](bool on) {
    sampling.stacks = on ? spec.collection : StackCollection::kNone;
    sampling.stack_dump_bytes = spec.dump_bytes;
  };
  return {
      "Stacks",
      {Switch('g', "", "Take stacks, by unwinding: programs need no frame pointers", collect),
       Valued(0, "call-graph", "SPEC",
              "-g, with any of fp|dwarf[,BYTES], graph|fractal|flat|folded|none, a threshold in percent, a "
              "print limit, caller|callee, function|address|srcline and percent|period|count, with commas",
              [&spec, collect](std::string_view text) {
                RETURN_IF_ERROR(spec.Parse(text));
                collect(true);
                return OkStatus();
              }),
       SwitchInto(0, "user-callchains", "Leave the kernel's callers out of stacks",
                  sampling.user_stacks_only),
       Refused(0, "stitch-lbr", "-g unwinds whole stacks")}};
}

OptionGroup ResolverOptions(ResolveOptions& resolve) {
  const auto parse_runtimes = [](std::string_view text) {
    return ParseWord<RuntimeFrames>(
        text,
        {{"merged", RuntimeFrames::kMerged}, {"full", RuntimeFrames::kFull}, {"off", RuntimeFrames::kOff}});
  };
  const auto parse_unwinder = [](std::string_view text) {
    return ParseWord<UnwinderChoice>(
        text, {{"cache", UnwinderChoice::kRuleCache}, {"libunwind", UnwinderChoice::kLibunwind}});
  };
  return {"Unwinding and names",
          {Valued(0, "max-stack", "N", "Keep only the innermost N frames (default 4096)",
                  Store(resolve.max_stack, ParseCount)),
           Valued(0, "unwinder", "cache|libunwind", "Unwind with cached rules, or wholly with libunwind",
                  Store(resolve.unwinder, parse_unwinder)),
           Valued(0, "runtimes", "merged|full|off",
                  "Languages' functions in place of their runtime's frames, beside them, or not at all",
                  Store(resolve.runtimes, parse_runtimes)),
           Valued('k', "vmlinux", "FILE", "The kernel's image", StoreReadablePath(resolve.vmlinux)),
           Valued(0, "kallsyms", "FILE", "The kernel's symbols", StoreReadablePath(resolve.kallsyms)),
           Valued(0, "symfs", "DIR", "Look for programs and libraries under DIR",
                  StoreReadablePath(resolve.symfs)),
           Switch(0, "ignore-vmlinux", {}, [&resolve](bool on) {
             if (on) resolve.vmlinux.clear();
           })}};
}

}  // namespace ptop
