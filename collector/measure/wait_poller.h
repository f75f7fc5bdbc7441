#pragma once

#include <absl/container/node_hash_map.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/note.h"
#include "collector/measure/blocked_stacks.h"
#include "collector/measure/polled_processes.h"
#include "collector/records/elapsed_time.h"

namespace ptop {

// Accounts for threads' elapsed time with /proc alone. The scheduler's statistics give each state's total. A
// look that finds a thread blocked gives the blocked time since the last such look to that wait, so a wait's
// chance of a stack follows its length. Running and runnable time have no stack. One thread at a time.
class WaitPoller {
 public:
  WaitPoller(ElapsedTimeSink& sink, bool only_blocked)
      : sink_(sink), only_blocked_(only_blocked), processes_(sink) {}

  // From now on it follows these, and no others.
  void Follow(std::span<const TaskId> tasks, uint64_t now);
  void Look(uint64_t now);
  // Passes on all time up to now, and gives the notes.
  std::vector<Note> Settle(uint64_t now);

 private:
  struct PolledWait {
    uint64_t found_at = 0;
    bool may_deadlock = false;
    std::shared_ptr<HeldStack> stack;
    uint64_t passed_nanos = 0;
    uint64_t pending_nanos = 0;
  };
  struct Thread {
    TaskId task;
    std::string name;
    bool may_read_stack = false;
    bool has_run = false;  // Since its name was read.
    bool is_listed = false;
    uint64_t since = 0;
    uint64_t looked_at = 0;
    uint64_t moved_at = 0;  // The last look at which it had run, or was blocked.
    SchedTimes first, latest;
    uint64_t runnable_nanos = 0;  // Unlike the kernel's count, with a wait that goes on.
    uint64_t blocked_nanos = 0;
    uint64_t passed_running_nanos = 0, passed_runnable_nanos = 0;
    std::optional<PolledWait> wait;
  };

  // False once the thread has gone.
  bool LookAt(Thread& thread, uint64_t now);
  PolledWait& BeginWait(Thread& thread, const std::optional<BlockingCall>& call, uint64_t now);
  void EndWait(Thread& thread, uint64_t now);
  void PassWait(const Thread& thread, PolledWait& wait, std::string_view waker, uint64_t now);
  void PassAwakeTime(Thread& thread, uint64_t now);
  void Pass(const Thread& thread, const std::shared_ptr<HeldStack>& stack, const SampledWait& wait,
            uint64_t nanos, uint64_t now);
  void Drop(Thread& thread, uint64_t now);

  ElapsedTimeSink& sink_;
  const bool only_blocked_;
  PolledProcesses processes_;
  BlockedStacks stacks_;
  absl::node_hash_map<int, Thread> threads_;
  uint64_t total_nanos_ = 0, forbidden_nanos_ = 0;
};

}  // namespace ptop
