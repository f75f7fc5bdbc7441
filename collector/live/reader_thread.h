#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/token_bucket.h"
#include "base/unique_fd.h"
#include "collector/live/coverage_check.h"
#include "collector/live/pacer.h"
#include "collector/live/resolver_thread.h"
#include "collector/live/target_cpu_time.h"
#include "collector/live/target_events.h"
#include "collector/target/exit_watch.h"

namespace ptop {

// The work of the reader thread: it sleeps as long as it can, empties the rings, and sees to it that the
// events still suit the target. It opens no file but /proc's own lists.
class ReaderThread {
 public:
  struct Settings {
    uint64_t mapping_delay_nanos = 0;
    uint64_t sample_budget = 0;
    bool starts_lowered = false;  // The default rate is below the usual one from the start.
    bool frugal = false;          // As in ResolveOptions.
  };

  // Sampling starts here.
  ReaderThread(std::unique_ptr<TargetEvents> target_events, ExitWatch exits, ResolverThread& resolver,
               Settings settings);

  // Reader thread. Returns after the last report, with the queue and all events closed.
  void Run();

  // Main thread.

  // Gives the number that the report will carry.
  uint64_t RequestReport();
  void RequestPause(bool paused);
  void RequestStop();

 private:
  // The order of their notes.
  enum class Topic { kCgroups, kCpus, kProcesses, kCoverage, kRate };

  void Wake() const;
  uint64_t Deadline(uint64_t now) const;
  void ReadAndPass(uint64_t now);
  void Tick(uint64_t now);
  void ServeRequests();
  void CheckCoverage(uint64_t now);
  void FollowEscapes();
  void CheckCpuTime(uint64_t now);
  // Once. The note says why, or why not.
  void MoveToPerCpuEvents(std::string_view unsampled);
  void LimitRate(uint64_t now);
  void NoteFailure(Topic topic, const Status& status);
  void RestAfterFlood(const RecordReader::Pass& pass, uint64_t now);
  void ReadEverything();
  void Report(uint64_t request, uint64_t time, std::string ending);

  std::unique_ptr<TargetEvents> target_events_;
  ExitWatch exits_;
  ResolverThread& resolver_;
  const Settings settings_;

  CoverageCheck coverage_;
  TargetCpuTime cpu_time_;
  Pacer pacer_;
  std::map<Topic, std::string> notes_;

  UniqueFd wake_;
  std::atomic<uint64_t> requested_ = 0;
  std::atomic<bool> pause_requested_ = false;
  std::atomic<bool> stop_requested_ = false;
  uint64_t answered_ = 0;
  bool paused_ = false;
  bool may_move_ = true;

  uint64_t tick_nanos_;
  uint64_t next_tick_ = 0;
  uint64_t next_survey_ = 0;
  uint64_t next_coverage_check_ = 0;
  uint64_t hurry_until_ = 0;
  uint64_t ignore_task_wakeups_until_ = 0;
  // Nanoseconds of CPU time for the records of mappings and tasks: 2.5% of a core.
  TokenBucket task_record_allowance_{200e6, 25e6};
  std::optional<uint64_t> measurement_due_;
  uint64_t rate_measured_at_ = 0;
  uint64_t samples_then_ = 0;
};

}  // namespace ptop
