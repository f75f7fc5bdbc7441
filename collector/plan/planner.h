#pragma once

#include <vector>

#include "base/status.h"
#include "collector/events/event_catalog.h"
#include "collector/plan/kernel_access.h"
#include "collector/plan/sampling_options.h"
#include "collector/plan/sampling_plan.h"
#include "hists/names/sample.h"

namespace ptop {

struct PlanningContext {
  const KernelAccess& access;
  const EventOpener& open_event;
  EventCatalog& catalog;
  std::vector<int> cpus;  // Online, and wanted.
  uint64_t default_frequency = kDefaultFrequency;
  bool follows_tasks = true;  // The events may be opened for tasks, not only for CPUs.
  bool guests = false;        // Samples in virtual machines' own code will be shown.
};

// Those that were named, or the first default that opens, fitted to this machine.
StatusOr<std::vector<EventSpec>> ChooseEvents(const SamplingOptions& options, const Needs& needs,
                                              const PlanningContext& context);

// Tries each event out, so that a refusal is explained before anything starts.
StatusOr<SamplingPlan> PlanSampling(const SamplingOptions& options, const Needs& needs,
                                    const PlanningContext& context);

}  // namespace ptop
