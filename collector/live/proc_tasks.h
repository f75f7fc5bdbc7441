#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptop {

// What /proc says of running tasks. Each answer is empty for a task that does not exist.

struct TaskId {
  int pid = -1;
  int tid = -1;

  bool operator==(const TaskId&) const = default;
};

struct TaskStatus {
  int pid = -1;
  char state = '?';  // As ps shows it.
  std::string name;

  bool exited() const { return state == 'Z' || state == 'X'; }
};

std::optional<TaskStatus> ReadTaskStatus(int tid);
// One line of /proc/TID/status, without its key.
std::string TaskStatusField(int tid, std::string_view key);
// With a leader that has exited, while others live.
std::vector<TaskId> ThreadsOf(int pid);
bool IsThreadAlive(int tid);
bool IsProcessAlive(int pid);
// The effective user. It opens nothing.
std::optional<uid_t> ProcessOwner(int pid);
std::string UserName(uid_t user);

}  // namespace ptop
