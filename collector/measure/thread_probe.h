#pragma once

#include <optional>

#include "collector/measure/blocked_stacks.h"
#include "collector/proc/task_status.h"
#include "collector/proc/thread_wait.h"

namespace ptop {

// Looks at a thread through /proc. Tests put made-up threads in its place.
class ThreadProbe {
 public:
  virtual ~ThreadProbe() = default;

  virtual std::optional<SchedTimes> Times(int tid) { return ReadSchedTimes(tid); }
  // As ps shows it.
  virtual char State(int tid) { return ReadTaskStatus(tid).value_or(TaskStatus{.state = 'X'}).state; }
  virtual std::optional<BlockedStack> Stack(TaskId task) { return stacks_.Take(task); }
  virtual bool MayReadStack(int tid) { return MayReadBlockingCall(tid); }

 private:
  BlockedStacks stacks_;
};

}  // namespace ptop
