#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace ptop {

// What /proc/TID/status says.
struct TaskStatus {
  std::string name;
  char state = '?';  // As ps shows it.
  int pid = -1;
  int inner_pid = -1;  // In its own namespace.
  int parent_pid = -1;
  int threads = 0;       // Of its process, a leader that has exited included.
  uid_t file_owner = 0;  // Of the files that it makes.

  bool exited() const { return state == 'Z' || state == 'X'; }
};

// Nothing for a task that does not exist.
std::optional<TaskStatus> ReadTaskStatus(int tid);

}  // namespace ptop
