#pragma once

#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "collector/proc/proc_tasks.h"
#include "collector/proc/thread_wait.h"
#include "tests/support/subprocess.h"

namespace ptop {

// A program that prints "ready", and whose threads have all been blocked for a moment since.
class StuckProcess {
 public:
  explicit StuckProcess(const std::vector<std::string>& command) : child_(command) {
    EXPECT_TRUE(Eventually([&] { return child_.out().find("ready") != std::string::npos; })) << child_.err();
    uint64_t before = 0;
    EXPECT_TRUE(Eventually([&] {
      uint64_t turns = 0;
      bool all_wait = true;
      for (const TaskId thread : threads()) {
        all_wait = all_wait && ReadBlockingCall(thread.tid);
        turns += ReadSchedTimes(thread.tid).value_or(SchedTimes()).turns;
      }
      return std::exchange(before, turns) == turns && all_wait;
    }));
  }

  int pid() const { return child_.pid(); }
  std::vector<TaskId> threads() const { return ThreadsOf(child_.pid()); }

 private:
  Subprocess child_;
};

}  // namespace ptop
