#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "collector/measure/thread_ledger.h"
#include "collector/proc/cpu_quotas.h"

namespace ptop {

// What the tracker asks of /proc. Times are on the clock of the records.
class TrackerProbe {
 public:
  struct Sighting {
    enum class Kind { kBlocked, kRunnable, kGone };
    Kind kind = Kind::kBlocked;
    std::shared_ptr<HeldStack> stack;  // Null if it could not be read.
    uint64_t from = 0, until = 0;      // When it was looked at.
  };

  virtual ~TrackerProbe() = default;
  virtual std::optional<SchedTimes> TimesOf(int tid) = 0;
  // With `insist`, a blocked thread whose stack cannot be read gets what there is of it.
  virtual Sighting Look(TaskId task, bool insist) = 0;
  // For each of these, how long a quota has held it back since the last call.
  virtual std::vector<uint64_t> Throttled(std::span<const CpuQuotas::Waiter> threads, uint64_t now) = 0;
};

// Follows each thread of the target on and off the CPUs, and keeps its ledger. It takes records in time
// order, and bears with those that come twice. Reader thread only. Holds an entry for each thread.
class ThreadTracker {
 public:
  struct ThreadRate {
    int tid = -1;
    double sleeps_per_second = 0;
  };
  // Of the time between two closings.
  struct Survey {
    uint64_t sleeps = 0;
    uint64_t findable_nanos = 0;  // As in ThreadLedger::Activity.
    bool starved = false;         // Some thread waited for CPUs much longer than a switch takes.
  };

  // `tick_nanos` is the period of the clock whose samples it gets.
  ThreadTracker(TrackerProbe& probe, uint64_t tick_nanos) : probe_(probe), tick_nanos_(tick_nanos) {}

  // A thread that was there before its records.
  void Begin(TaskId task, uint64_t time);
  // Makes sure that it knows a thread of the target, which is on a CPU or about to be.
  void Follow(TaskId task, uint64_t time, bool on_cpu);
  // False if it does not follow the thread.
  bool OnSwitch(const SwitchRecord& change, uint32_t cpu);
  void OnFork(TaskId child, uint64_t time);
  void OnExec(TaskId task, uint64_t time);
  // The thread is on a CPU, and nothing before this counts.
  void Restart(TaskId task, uint64_t time);
  void OnExit(int tid, uint64_t time);
  // Records of switches were lost.
  void OnLost();
  // The stack of the switch that comes next.
  void OnSwitchStack(TaskId task, uint64_t time, std::shared_ptr<HeldStack> stack);
  void OnTick(TaskId task, uint64_t time, std::shared_ptr<HeldStack> stack);
  bool Knows(int tid) const { return threads_.contains(tid); }
  // Whether that ended its wait, or says who did.
  bool OnWake(int tid, uint64_t time, std::shared_ptr<HeldWaker> waker);

  // The blocked threads that have no good stack, with the start of their waits, oldest first.
  std::vector<std::pair<uint64_t, int>> Stackless();
  // Whether it got one.
  bool TakeStackLate(int tid);
  // When a wait last began without a stack.
  uint64_t last_stackless() const { return last_stackless_; }
  // Nothing unless it is blocked.
  std::optional<uint64_t> StartOfWait(int tid) const;
  std::vector<TaskId> BlockedSince(uint64_t time) const;
  std::vector<ThreadRate> Rates() const;
  // Changes when threads come.
  uint64_t arrivals() const { return arrivals_; }

  // kRefresh adds the time so far of long waits that go on. kFinal adds all, and forgets every thread.
  enum class Closing { kRoutine, kRefresh, kFinal };
  Survey Close(uint64_t now, Closing closing, std::vector<TimeCredit>& credits);
  // The share of all time that went to other waits' stacks, or to none.
  double EstimatedPercent() const;

 private:
  enum class State : uint8_t { kUnborn, kRunning, kPreempted, kBlocked, kWoken, kExited };
  struct Thread : std::enable_shared_from_this<Thread> {
    Thread(TaskId id, State first, uint64_t time, std::optional<SchedTimes> kernel)
        : task(id), state(first), since(time), entered(time), ledger(id, kernel) {}

    TaskId task;
    State state;
    bool is_active = false;     // It is in `active_`.
    bool is_stackless = false;  // It is in `stackless_`.
    bool is_assumed = false;    // Its state is from /proc, and no record has borne it out.
    bool was_read = false;      // From /proc, in this wait.
    uint8_t doubts = 0;         // How often in a row /proc has disagreed with its state.
    uint32_t cpu = 0;           // Where it last waited long for one.
    uint64_t since;             // When it came to a CPU, or left it.
    uint64_t entered;           // The ledger has its time up to here.
    uint64_t woken = 0;
    uint64_t run_before = 0;
    uint64_t turns = 0;  // By the kernel, in the wait that goes on. Zero until that has been credited.
    double sleeps_per_second = 0;
    std::shared_ptr<HeldStack> stack;
    std::shared_ptr<HeldWaker> waker;
    // It belongs to whichever wait turns out to have lasted all the while.
    std::optional<TrackerProbe::Sighting> late;
    ThreadLedger ledger;
  };

  Thread* Find(int tid) const;
  Thread& Add(TaskId task, State state, uint64_t time, std::optional<SchedTimes> kernel);
  void Activate(Thread& thread);
  void ListAsStackless(Thread& thread);
  void EnterAbsence(Thread& thread, uint64_t end, bool goes_on);
  void Retire(Thread& thread, uint64_t time);
  void EnterOpenWait(Thread& thread, uint64_t now, bool final);
  bool StillWaits(Thread& thread);
  void CloseLedger(Thread& thread, ThreadLedger::Closing closing, Survey& survey,
                   std::vector<TimeCredit>& credits);
  void ShareUnsampledRunning(std::span<TimeCredit> credits);

  TrackerProbe& probe_;
  const uint64_t tick_nanos_;
  absl::flat_hash_map<int, std::shared_ptr<Thread>> threads_;
  std::vector<std::shared_ptr<Thread>> active_;  // Those whose ledgers need closing.
  std::vector<std::shared_ptr<Thread>> stackless_;
  std::deque<std::pair<uint64_t, int>> exited_;  // When and who, oldest first.
  uint64_t last_stackless_ = 0;
  uint64_t arrivals_ = 0;
  uint64_t closed_at_ = 0;
  TimeCredit unsampled_running_;  // Of threads that ended before the clock found them.
  uint64_t total_nanos_ = 0;
  uint64_t estimated_nanos_ = 0;
};

}  // namespace ptop
