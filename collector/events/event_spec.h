#pragma once

#include <linux/perf_event.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ptop {

// How one PMU counts an event.
struct EventEncoding {
  perf_event_attr attr{};
  std::vector<int> cpus;  // Ascending. Empty for all.

  // For a PMU of cores, the CPUs of all kinds. The kernel leaves out those that are offline.
  std::vector<int> listed_cores;
  // The config of an event of the same PMU that has to count beside it, and is not shown.
  std::optional<uint64_t> companion;

  bool Covers(int cpu) const { return cpus.empty() || std::binary_search(cpus.begin(), cpus.end(), cpu); }
  // Only an open can tell the kind of a core that has come online since.
  bool MightCover(int cpu) const {
    return !listed_cores.empty() && !std::binary_search(listed_cores.begin(), listed_cores.end(), cpu);
  }
};

// An event as the user asked for it. Its attrs hold only what the name, terms and modifiers say.
struct EventSpec {
  std::string name;
  std::vector<EventEncoding> encodings;  // One for each kind of core on a hybrid CPU.
  int group = -1;                        // The index of its leader; -1 outside a group.
  std::string group_name;
  bool leader_sampling = false;  // :S
  bool most_precise = false;     // :P
  bool asks_for_kernel = false;  // :k
  int program_fd = -1;           // A BPF program to run at each sample. The descriptor belongs to another.
  bool names_guests = false;     // :G or :H
  bool per_cpu_only = false;     // Its PMU cannot follow a task.
  bool default_rate = false;     // Neither its terms nor an option gave it one.

  // Null where the event does not exist.
  const EventEncoding* On(int cpu) const {
    for (const EventEncoding& encoding : encodings) {
      if (encoding.Covers(cpu)) return &encoding;
    }
    return nullptr;
  }
};

// Where the kernel describes its events and their limits.
struct EventDirectories {
  std::string pmus = "/sys/bus/event_source/devices";
  std::vector<std::string> tracefs = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
  std::string sysctls = "/proc/sys/kernel";
};

inline bool IsHardwareEvent(const perf_event_attr& attr) {
  return attr.type != PERF_TYPE_SOFTWARE && attr.type != PERF_TYPE_TRACEPOINT;
}

inline bool IsSoftwareEvent(const perf_event_attr& attr, perf_sw_ids id) {
  return attr.type == PERF_TYPE_SOFTWARE && attr.config == id;
}

inline bool IsClockEvent(const perf_event_attr& attr) {
  return IsSoftwareEvent(attr, PERF_COUNT_SW_CPU_CLOCK) || IsSoftwareEvent(attr, PERF_COUNT_SW_TASK_CLOCK);
}

inline bool MeasuresTime(const perf_event_attr& attr) {
  return IsClockEvent(attr) ||
         (attr.type == PERF_TYPE_HARDWARE && (attr.config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES);
}

}  // namespace ptop
