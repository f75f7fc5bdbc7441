#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "collector/live/multiplex_meter.h"
#include "collector/live/resolver_thread.h"
#include "collector/plan/sampling_plan.h"
#include "collector/proc/online_cpus.h"
#include "collector/rings/event_set.h"
#include "collector/rings/record_reader.h"
#include "collector/rings/ring_set.h"
#include "collector/target/scope.h"

namespace ptop {

// All that is open on the target, kept right as CPUs and processes come and go. Events are per task, with
// new tasks inheriting them, or per CPU, with other tasks' records screened out. The thread that opens it
// hands it to the reader thread.
class TargetEvents {
 public:
  TargetEvents(Scope scope, SamplingPlan plan, const KernelAccess& access, EventOpener open_event,
               RingSet rings, ResolverThread& resolver);
  TargetEvents(const TargetEvents&) = delete;

  // Tracks the target's tasks from now on, and samples once it is enabled.
  Status Open();
  void SetEnabled(bool enabled);
  RecordReader::Pass Read();

  const std::vector<EventTurns>& turns() const { return sampling_.turns(); }
  void SetTurn(size_t event, size_t turn) { sampling_.SetTurn(event, turn); }
  // That the kernel holds, those that tasks have inherited included.
  uint64_t CopiesOfAnEvent() const;

  // Replaces all events by per-CPU ones, at the same frequency if that is zero. No moment of any
  // CPU is sampled by both, or by neither.
  Status SamplePerCpu(uint64_t frequency = 0);
  // Or why not.
  Status CanSamplePerCpu() const;
  // Opens the sampling events again, if what the runtimes ask of them has changed.
  void ServeRuntimes();
  bool wakes_at_each_sample() const { return plan_.attr(0).wakeup_events == 1; }

  // These cost more than a Read. FollowCpus opens again what FollowCgroups closes.
  Status FollowCgroups();
  Status FollowCpus();
  Status FollowNewProcesses();
  // When a process runs a set-ID program, the kernel detaches its events and reports an exit. This returns
  // the processes to which that has happened since the last call, and descendants on which events could not
  // be opened.
  std::vector<int> TakeEscaped();
  // For one of those, once sampling is per CPU.
  void Recapture(int pid);
  // Those that it follows, and those that have escaped since the last call.
  std::vector<int> TakeProcessesToMeter();

  const Scope& scope() const { return scope_; }
  const SamplingPlan& plan() const { return plan_; }
  const KernelAccess& access() const { return access_; }

  const RingSet& rings() const { return rings_; }
  const RecordReader& reader() const { return reader_; }
  bool samples_per_cpu() const { return per_cpu_; }
  // Both count only while the events are per task.
  uint64_t ended_processes() const { return ended_processes_; }
  uint64_t escaped_processes() const { return escaped_processes_; }
  uint64_t turnover() const { return followed_.turnover(); }
  size_t sampling_descriptors() const { return sampling_.descriptors().size(); }
  std::vector<TaskId> Tasks() const;
  // Of the first event, over all tasks.
  EventReading FirstEventTotals() const { return sampling_.Totals()[0]; }
  // Reads every descriptor, if there are hardware events.
  void MeasureMultiplexing();
  const MultiplexMeter& multiplexing() const { return multiplexing_; }
  // How long the tasks that per-task events see have been running.
  uint64_t TrackedNanos() const { return tracking_.Totals()[0].running_nanos; }
  // The CPU time that the target's samples of the first event stand for; zero if it does not measure that.
  uint64_t SampledNanos() const;
  // By event, from the start.
  const std::vector<uint64_t>& LostSamples();

 private:
  bool StartsPerCpu(size_t tasks) const;
  std::vector<EventTurns> TurnsFor(const SamplingPlan& plan, size_t tasks) const;
  void InstallFilter();
  bool IsWholeProcess(TaskId task) const;
  Status OpenCpu(int cpu);
  Status OpenOnCpu(EventSet& events, int cpu);
  Status TrackPerCpu();
  bool HasLostItsEvents(int cpu);
  void CloseCpu(int cpu);
  Status OpenTasksUnderChurn(std::vector<TaskId> tasks);
  Status OpenTask(TaskId task, const std::set<int>& cpus);
  Status Explain(const OpenFailure& failure, int tid) const;
  Status OpenCopyOutput(int cpu);
  Status ReopenPerCpu(SamplingPlan plan);
  Status ReopenPerTask(SamplingPlan plan);
  // `next` is open, and takes over.
  void ReplaceSampling(EventSet next, SamplingPlan plan);
  void RegisterNewIds();
  void Close(absl::FunctionRef<bool(const EventDescriptor&)> condition);
  void ForgetIds(const std::vector<uint64_t>& ids);

  Scope scope_;
  SamplingPlan plan_;
  const KernelAccess access_;
  const EventOpener open_event_;
  RingSet rings_;
  ResolverThread& resolver_;
  RecordReader reader_;
  FollowedTasks followed_;
  UserFilter user_filter_;

  OnlineCpus online_;

  EventSet sampling_;
  EventSet switches_;
  EventSet tracking_;
  // A dummy event on each CPU, if privilege allows. They report records that belong to no task, and reveal
  // that their CPU went offline.
  EventSet sentinels_;
  // One on each CPU once the BPF program is in use, through which it writes into that CPU's ring of samples.
  std::optional<EventSet> copy_outputs_;
  RuntimeLink::Demands served_;
  bool per_cpu_ = false;
  uint64_t ended_processes_ = 0;
  uint64_t escaped_processes_ = 0;
  std::vector<int> refused_;
  std::vector<int> unmetered_;
  std::set<int> cpus_;       // Those whose per-CPU events are open.
  std::set<int> task_cpus_;  // Those that per-task events cover, which survive a time offline.
  uint64_t last_registered_id_ = 0;
  std::vector<uint64_t> lost_;
  std::vector<uint64_t> lost_by_earlier_events_;
  MultiplexMeter multiplexing_{plan_.events.size()};
};

}  // namespace ptop
