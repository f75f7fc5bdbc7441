#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/note.h"
#include "collector/plan/kernel_access.h"
#include "collector/plan/sampling_options.h"
#include "collector/records/records.h"
#include "collector/rings/event_set.h"
#include "collector/rings/record_reader.h"
#include "collector/target/scope.h"

namespace ptop {

// What live samples stand for. This base takes the user's events as they come; a subclass brings its own
// events and turns their records into samples. Each group of calls belongs to one thread.
class Measurement {
 public:
  static std::unique_ptr<Measurement> Of(Measured measured);
  virtual ~Measurement() = default;

  // Main thread, before sampling starts.
  // Puts its own events in place of the user's, or says why it cannot serve.
  virtual Status Prepare(SamplingOptions& /*options*/, const Scope& /*scope*/,
                         const KernelAccess& /*access*/) {
    return OkStatus();
  }
  virtual void Describe(EventDescription& /*event*/) const {}
  // Appends those of its events that no perf event is behind.
  virtual void AddEvents(std::vector<EventDescription>& /*events*/) {}

  // Reader thread.
  virtual void OnRead(const RingRecord& /*record*/) {}
  // After each pass over the rings. Gives the time at which it must be called again, if any.
  virtual std::optional<uint64_t> Ration(const EventSet& /*sampling*/, uint64_t /*now*/) {
    return std::nullopt;
  }
  // The records whose loss costs it, if those are not its samples.
  virtual std::optional<uint64_t> LostRecords(const RecordReader& /*reader*/) const { return std::nullopt; }

  // Resolver thread.
  // What records go to on their way to `resolver`.
  virtual RecordSink& SinkBefore(RecordSink& resolver) { return resolver; }
  // Sampling of these has begun at `time`, or resumed.
  virtual void Begin(const std::vector<TaskId>& /*tasks*/, uint64_t /*time*/) {}
  // At least twice a second.
  virtual void Tick(uint64_t /*now*/) {}
  // Passes on what it holds up to `time`; with `last`, all of it. Gives its notes.
  virtual std::vector<Note> Settle(uint64_t /*time*/, bool /*last*/) { return {}; }
};

}  // namespace ptop
