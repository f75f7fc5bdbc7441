#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/note.h"
#include "base/status.h"
#include "collector/events/event_spec.h"
#include "collector/records/records.h"

namespace ptop {

// The events to sample, complete but for what depends on the target and on the rings.
struct SamplingPlan {
  std::vector<EventSpec> events;
  bool default_rate = false;  // The user chose none, so ptop may lower it.

  uint64_t highest_frequency = UINT64_MAX;  // That the kernel allows.
  // Samples a second for each event that follows bursts: on one CPU, and over all.
  uint64_t burst_rate = 0;
  uint64_t burst_budget = 0;
  bool inheritable = true;  // The kernel can pass them on to new tasks.
  std::vector<Note> notes;

  const perf_event_attr& attr(size_t event) const { return events[event].encodings[0].attr; }
  // Whether ptop picks the event's period by how often it happens.
  bool FollowsBursts(size_t event) const;
  bool AnyFollowsBursts() const;
  bool HasLeaderSampling() const;
  bool HasHardwareEvents() const;
  bool IsPerCpuOnly() const;
  // Whether samples will hold this register's value, or why not.
  Status CheckRegister(const std::string& name) const;
  // The CPU time that a sample of the first event stands for; zero if it does not measure that.
  uint64_t NanosPerSample() const;
  // Of all events on one busy CPU. A guess for those that have a fixed period.
  uint64_t SamplesPerSecond() const;
  std::vector<RecordedEvent> Describe() const;

  void SetStackDump(uint32_t bytes);
  void SetFrequency(uint64_t frequency);
};

// In a mask of this machine's registers.
StatusOr<uint64_t> RegisterBit(const std::string& name);

}  // namespace ptop
