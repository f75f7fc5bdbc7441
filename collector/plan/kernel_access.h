#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"
#include "collector/plan/event_opener.h"

namespace ptop {

// The settings that decide what this process may do. They serve to explain a refusal; whether there will be
// one is found by trying.
struct PerfPolicy {
  int paranoid = 2;
  uint64_t max_sample_rate = 100'000;
  bool root = false;
  bool admin = false;  // CAP_SYS_ADMIN
  bool seccomp = false;

  static PerfPolicy OfThisProcess(const std::string& sysctls);
  // How to get what needs perf_event_paranoid at `level` or below.
  std::string Remedy(int level) const;
  // For something that needs that level.
  Status Refusal(std::string_view what, int level) const;
};

// What the kernel lets us open, and which of its newer features it has.
struct KernelAccess {
  PerfPolicy policy;
  bool whole_machine = false;  // Per-CPU events.
  bool kernel = false;         // Samples in kernel code.
  // A dummy event that asks for all the side-band records and options that this kernel knows.
  perf_event_attr tracking{};

  // A dummy event that asks for no records, and can share a ring with any other of ours.
  perf_event_attr Quiet() const;
  // Opens and closes an event with as wide a scope as we may. Gives errno, or zero.
  int Try(const EventOpener& open_event, const perf_event_attr& attr, int cpu) const;
};

// `cpu` is online. An error if no event at all can be opened.
StatusOr<KernelAccess> ProbeKernelAccess(const EventOpener& open_event, int cpu, const PerfPolicy& policy);

// For failures that any open may meet.
Status ExplainOpenError(int error, std::string_view event, const PerfPolicy& policy);

}  // namespace ptop
