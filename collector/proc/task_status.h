#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

namespace ptop {

// What /proc/TID/status says.
struct TaskStatus {
  std::string name;
  char state = '?';  // As ps shows it.
  int pid = -1;
  int inner_pid = -1;  // In its own namespace.
  int inner_tid = -1;
  int parent_pid = -1;
  int threads = 0;       // Of its process, a leader that has exited included.
  uid_t file_owner = 0;  // Of the files that it makes.
  gid_t file_group = 0;
  uint64_t switches = 0;  // How often it has left a CPU.

  bool exited() const { return state == 'Z' || state == 'X'; }
};

// Nothing for a task that does not exist.
std::optional<TaskStatus> ReadTaskStatus(int tid);

// Set at exec, and kept by a fork.
struct AddressSpaceMarks {
  uint64_t start_code = 0, end_code = 0, start_stack = 0;
};
// Nothing without the right to inspect the task, or once it has exited.
std::optional<AddressSpaceMarks> ReadAddressSpaceMarks(int tid);

}  // namespace ptop
