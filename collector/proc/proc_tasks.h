#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace ptop {

// What /proc says of running tasks. Each answer is empty for a task that does not exist.

struct TaskId {
  int pid = -1;
  int tid = -1;

  bool operator==(const TaskId&) const = default;
};

// With a leader that has exited, while others live.
std::vector<TaskId> ThreadsOf(int pid);
bool IsThreadAlive(int tid);
bool IsProcessAlive(int pid);
// The effective user. It opens nothing.
std::optional<uid_t> ProcessOwner(int pid);
std::string UserName(uid_t user);

}  // namespace ptop
