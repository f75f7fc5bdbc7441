#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>

#include <vector>
#include "base/status.h"
#include "base/unique_fd.h"

namespace ptop {

// The user's command: a child that waits before its exec, so that events can be opened on it. It is ended
// when this goes away. Main thread only.
class LaunchedCommand {
 public:
  // A negative `input` or `output` leaves it ptop's own.
  static StatusOr<std::unique_ptr<LaunchedCommand>> Fork(std::vector<std::string> words, int input,
                                                         int output);
  LaunchedCommand(const LaunchedCommand&) = delete;
  ~LaunchedCommand() { End(); }

  pid_t pid() const { return pid_; }
  // Lets it go on, and waits for its exec.
  Status Run();
  // If it still runs, asks it and its descendants to end, then insists. Gives its exit status as a shell
  // would.
  int End();

 private:
  LaunchedCommand(std::string program, pid_t pid, UniqueFd channel)
      : program_(std::move(program)), pid_(pid), channel_(std::move(channel)) {}
  bool Reap(int flags);

  const std::string program_;
  const pid_t pid_;
  UniqueFd channel_;
  std::optional<int> status_;
};

}  // namespace ptop
