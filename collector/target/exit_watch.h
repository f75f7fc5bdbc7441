#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collector/target/scope.h"
#include "collector/target/task_handle.h"

namespace ptop {

// Tells when the command, or every process and thread that was named, has gone. One thread at a time.
class ExitWatch {
 public:
  // `command` is our child, or -1.
  ExitWatch(const Scope& scope, int command, const std::string& program);

  // These turn readable at an exit. Threads, and kernels before 5.3, have none and must be polled.
  std::vector<int> descriptors() const;
  // As in `pid 12 exited`.
  std::optional<std::string> Ending();

 private:
  std::vector<TaskHandle> targets_;
  std::string targets_ending_;
  std::optional<TaskHandle> command_;
  std::string program_;
};

}  // namespace ptop
