#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "base/note.h"
#include "collector/plan/kernel_access.h"
#include "collector/plan/sampling_options.h"
#include "collector/plan/sampling_plan.h"
#include "collector/records/elapsed_time.h"
#include "collector/rings/record_reader.h"
#include "collector/rings/ring_set.h"
#include "collector/target/scope.h"

namespace ptop {

// What live samples stand for. This base takes the user's events as they come; a subclass brings its own
// events and turns their records into samples. Each group of calls belongs to one thread.
class Measurement {
 public:
  // What the reader thread works with. It lasts until Finish.
  struct Reading {
    RecordReader& reader;
    RecordQueue& queue;
    const RingSet& rings;
    const EventOpener& open_event;
    const std::set<int>& cpus;
    const SamplingPlan& plan;
  };

  static std::unique_ptr<Measurement> Of(Measured measured);
  virtual ~Measurement() = default;

  // Main thread, before sampling starts.
  // Puts its own events in place of the user's, or says why it cannot serve.
  virtual Status Prepare(SamplingOptions& /*options*/, const Scope& /*scope*/, const KernelAccess& /*access*/,
                         const EventDirectories& /*directories*/) {
    return OkStatus();
  }
  virtual void Adjust(SamplingPlan& /*plan*/) const {}
  // The events that its samples are of, given those of the plan.
  virtual void Describe(std::vector<EventDescription>& /*events*/) {}
  virtual void Attach(const Reading& /*reading*/) {}

  // Reader thread.
  // Sampling of these has begun at `time`, or resumed.
  virtual void Begin(const std::vector<TaskId>& /*tasks*/, uint64_t /*time*/) {}
  // After each pass over the rings. Gives how soon it must be called again, if at all.
  virtual std::optional<uint64_t> AfterRead() { return std::nullopt; }
  // Whether the target switches so often that events of its own slow it more than the CPUs' would.
  virtual bool WantsPerCpuEvents() const { return false; }
  // The records whose loss costs it, if those are not its samples.
  virtual std::optional<uint64_t> LostRecords() const { return std::nullopt; }
  // Passes on what it holds up to `time`; with `last`, all of it, and it rests until Begin.
  virtual void PassOn(uint64_t /*time*/, bool /*last*/) {}
  virtual void Finish() {}

  // Resolver thread.
  // What records go to on their way to `resolver`.
  virtual RecordSink& SinkBefore(ElapsedTimeSink& resolver) { return resolver; }
  // At least twice a second.
  virtual void Tick(uint64_t /*now*/) {}
  // Follows each PassOn, and does the same for what it holds here. Gives its notes.
  virtual std::vector<Note> Settle(uint64_t /*time*/, bool /*last*/) { return {}; }
};

}  // namespace ptop
