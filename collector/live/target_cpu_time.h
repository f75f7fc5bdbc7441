#pragma once

#include <cstdint>
#include <memory>

#include "collector/live/cpu_ledger.h"
#include "collector/live/target_events.h"
#include "collector/target/cpu_meter.h"

namespace ptop {

// How much CPU time the target has used while it was sampled, and how much of that went unsampled. It spends
// at most 0.2% of a CPU on reading the meter, and estimates from the samples or the last rate in between. The
// thread that makes it hands it to the reader thread.
class TargetCpuTime {
 public:
  explicit TargetCpuTime(TargetEvents& events);

  // When sampling has begun, or resumed.
  void Start();
  // When it has ended, or paused.
  void Stop();
  void UpdateIfDue(uint64_t now);
  // Before the events are replaced by others that see more.
  void Settle();

  uint64_t cpu_nanos() const;
  uint64_t unsampled_nanos() const { return ledger_.unsampled_nanos(); }

 private:
  // From the start.
  struct Reading {
    uint64_t time = 0;
    CpuTime used;
    uint64_t sampled_nanos = 0;
    uint64_t lost = 0;
    uint64_t tracked_nanos = 0;
    uint64_t ended_processes = 0;
  };

  Reading Take();
  void Update();
  CpuLedger::Entry EntryFor(const Reading& reading) const;
  uint64_t SampledNanos() const;

  TargetEvents& events_;
  const std::unique_ptr<CpuMeter> meter_;
  CpuLedger ledger_;
  Reading last_;
  bool running_ = false;
  uint64_t due_ = 0;
  double cpus_in_use_ = 0;  // Between the last two readings.
};

}  // namespace ptop
