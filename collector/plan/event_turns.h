#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <random>
#include <vector>

#include "collector/plan/sampling_plan.h"

namespace ptop {

// To change an event's period, ptop opens several copies with different periods and enables one at a time:
// they take turns. Setting a new period instead would not reach tasks that have inherited the event, and
// would discard the part of the period that has elapsed. A disabled copy keeps that part for its next turn.

inline constexpr size_t kMostTurns = 4;

struct Pace {
  bool is_frequency = false;
  uint64_t value = 0;  // Or else a period.

  void ApplyTo(perf_event_attr& attr) const {
    attr.freq = is_frequency;
    attr.sample_period = value;
  }
  bool operator==(const Pace&) const = default;
};

struct EventTurns {
  enum class Kind {
    kSteady,       // One pace.
    kAlternating,  // Two, which change over at random times, so that no program stays in step with them.
    kLadder,       // Ever longer periods, of which the event's rate picks one.
  };

  Kind kind = Kind::kSteady;
  std::vector<Pace> paces;  // Empty for the event's own.
  size_t current = 0;
};

// For each event of the plan. Without `descriptors_to_spare`, all are steady.
std::vector<EventTurns> DrawTurns(const SamplingPlan& plan, bool descriptors_to_spare,
                                  std::mt19937_64& random);

}  // namespace ptop
