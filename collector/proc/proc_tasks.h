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
// Those that one thread started. Nothing if the kernel does not list them.
std::optional<std::vector<int>> ChildrenOf(TaskId thread);
// Of any of `roots`, which are left out, as are ptop itself and what it started. Parents come first.
std::vector<int> DescendantsOf(const std::vector<int>& roots);
bool IsThreadAlive(int tid);
bool IsProcessAlive(int pid);
// The effective user. It opens nothing.
std::optional<uid_t> ProcessOwner(int pid);
std::string UserName(uid_t user);

}  // namespace ptop
