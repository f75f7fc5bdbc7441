#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "collector/proc/proc_tasks.h"
#include "collector/proc/thread_wait.h"
#include "collector/records/elapsed_time.h"

namespace ptop {

// A time off the CPUs, or a part of one: first blocked, then runnable.
struct Absence {
  uint64_t end = 0;
  uint64_t blocked = 0;
  uint64_t runnable = 0;
  // Of parts that have been entered before.
  uint64_t earlier_blocked = 0;
  uint64_t earlier_runnable = 0;
  uint64_t run_before = 0;  // How long the thread had been on its CPU.
  bool preempted = false;
  bool wake_is_known = true;  // If not, `blocked` includes the wait for a CPU.
  bool goes_on = false;
  std::shared_ptr<HeldStack> stack;
  std::shared_ptr<HeldWaker> waker;
};

// Turns one thread's times into credits to stacks.
//
// Every absence is measured, but only some have a stack. Those of about the same length, after about as much
// work, form a stratum, whose exact total is shared among its own stacks. So however stacks were chosen, many
// short waits cannot take a longer one's time. An absence of an eighth of a second is a stratum by itself.
class ThreadLedger {
 public:
  // Since the last Close.
  struct Activity {
    uint64_t sleeps = 0;
    uint64_t findable_nanos = 0;  // In waits that had no stack, but were long enough to be read from /proc.
    uint64_t long_runnable_nanos = 0;  // In waits for a CPU of half a millisecond or more.
  };
  struct Closing {
    uint64_t now = 0;
    std::optional<SchedTimes> kernel;  // The kernel's own figures, with which the totals are squared.
    uint64_t throttled_nanos = 0;      // How long its cgroup's quota has held threads back since the last.
    bool final = false;                // Nothing waits for a stack any longer.
  };
  struct Outcome {
    uint64_t nanos = 0;
    uint64_t estimated_nanos = 0;   // Of waits whose own stack was not taken.
    uint64_t wake_delay_nanos = 0;  // Between wake-ups and running.
  };

  ThreadLedger(TaskId task, std::optional<SchedTimes> kernel) : task_(task), kernel_(kernel) {}

  void AddRunning(uint64_t nanos) { running_.fresh.running += nanos; }
  // A sample of the clock.
  void AddTick(std::shared_ptr<HeldStack> stack, uint64_t time);
  void Add(Absence&& absence);

  const Activity& activity() const { return activity_; }
  Outcome Close(const Closing& closing, std::vector<TimeCredit>& credits);
  // Whether no time is waiting for a stack.
  bool settled() const;

 private:
  struct Sums {
    uint64_t count = 0;
    uint64_t running = 0;
    uint64_t blocked = 0;
    uint64_t runnable = 0;
    uint64_t held = 0;  // By a quota; not part of `runnable`.

    uint64_t nanos() const { return running + blocked + runnable + held; }
  };
  struct Stratum {
    bool preempted = false;
    Sums fresh;  // Since the last Close.
    uint64_t entries = 0;
    uint64_t unsplit_nanos = 0;  // Of `fresh.blocked`, where the wake-up was not seen.
    Sums owed;                   // From before, for want of a stack.
    uint64_t owed_since = 0;
    std::vector<Absence> witnesses;  // Those with a stack.
    std::optional<Absence> last_witness;
  };
  static constexpr size_t kPooledStrata = 32;

  Stratum& StratumOf(const Absence& absence);
  std::vector<Stratum*> FreshStrata();
  void SquareWithKernel(const std::optional<SchedTimes>& kernel, const std::vector<Stratum*>& strata);
  void ChargeQuota(uint64_t throttled_nanos, std::vector<Stratum*> strata);
  void Share(Stratum& stratum, const Closing& closing, Outcome& outcome, std::vector<TimeCredit>& credits);
  void CreditWitnesses(Stratum& stratum, std::vector<TimeCredit>& credits) const;

  TaskId task_;
  Stratum running_;
  std::vector<Stratum> pooled_;
  std::array<uint8_t, kPooledStrata> places_{};  // In `pooled_`, plus one.
  std::vector<Stratum> lone_;
  Activity activity_;

  std::optional<SchedTimes> kernel_;
  uint64_t ended_runnable_ = 0;  // Since the last Close, as the kernel counts: when the wait ends.
  // What the kernel has counted and the credits have not.
  int64_t running_debt_ = 0;
  int64_t runnable_debt_ = 0;
  // The same for each absence, lately. It stands in for the kernel's figures once the thread has gone.
  double running_debt_each_ = 0;
  double runnable_debt_each_ = 0;
  uint64_t unused_throttled_ = 0;
};

}  // namespace ptop
