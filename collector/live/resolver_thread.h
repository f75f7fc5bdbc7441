#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/note.h"
#include "base/unique_fd.h"
#include "collector/live/multiplex_meter.h"
#include "collector/measure/measurement.h"
#include "collector/resolve/resolver.h"
#include "collector/rings/record_queue.h"
#include "collector/runtimes/runtime_link.h"

namespace ptop {

// How sampling stood at one point of the stream of records.
struct SamplingReport {
  uint64_t request = 0;  // The last refresh that it answers.
  uint64_t time = 0;
  std::vector<uint64_t> lost;  // By event, from the start.
  std::vector<uint64_t> dropped;
  std::vector<CounterTime> counter_times;
  std::vector<Note> notes;
  uint64_t cpu_nanos = 0;  // The target's, from the start, and the part that no sample stands for.
  uint64_t unsampled_nanos = 0;
  uint64_t lowered_frequency = 0;  // Of all events, once the default has been lowered.
  std::string ending;              // Set in the last report.
};

// The work of the resolver thread: it takes records from the queue to the store. The reader thread's
// calls take effect there, in order with the records.
class ResolverThread {
 public:
  ResolverThread(std::vector<RecordedEvent> events, std::unique_ptr<Measurement> measurement,
                 const ResolveOptions& options, ProfileStore& store, size_t queue_capacity,
                 CopierPort copier = CopierProgram::DirectPort());

  // Resolver thread. Returns once the queue is closed.
  void Run();
  // Before that, on any thread.
  void ReadKernelNames() { resolver_.ReadKernelNames(); }

  // Reader thread.

  RecordQueue& queue() { return queue_; }
  RuntimeLink& runtime_link() { return runtime_link_; }
  Measurement& measurement() { return *measurement_; }
  uint64_t idle_samples() const { return resolver_.idle_samples(); }
  void AddId(uint64_t id, size_t event, uint64_t period);
  void RemoveId(uint64_t id);
  // Reads the target's processes and starts their runtimes, at once. Only before Run.
  void Meet(const std::vector<TaskId>& tasks);
  // The process has run another program, of which no record told.
  void Rediscover(int pid);
  void Pause(uint64_t time);
  void MappingsLost();
  void MappingsShed(ShedMappings shed);
  void Tick();
  void Report(SamplingReport report);

  // Main thread.

  // Waits for the report that answers `request`, or for the last. Gives the latest, even if neither came.
  SamplingReport Await(uint64_t request, std::chrono::milliseconds patience);
  // Takes effect with the next report.
  void SetNeeds(const Needs& needs);
  // Readable from the last report until the Await that gives it.
  int ended_fd() const { return ended_.get(); }
  Resolver::Remarks remarks() const { return resolver_.remarks(); }
  uint64_t ticks() const { return ticks_; }
  // After Run has returned.
  void Finish() { resolver_.Finish(); }

 private:
  void Deliver(SamplingReport report);

  ProfileStore& store_;
  RecordQueue queue_;
  RecordDecoder decoder_;
  RuntimeLink runtime_link_;
  Resolver resolver_;
  const std::unique_ptr<Measurement> measurement_;
  std::atomic<uint64_t> ticks_ = 0;

  std::mutex mutex_;
  std::condition_variable reported_;
  SamplingReport latest_;  // Only the resolver thread changes it.
  std::optional<Needs> new_needs_;
  UniqueFd ended_;
};

}  // namespace ptop
