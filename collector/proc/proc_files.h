#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collector/records/records.h"

namespace ptop {

// What /proc says about a running task. A task that has gone gives nothing.

// The records' paths point into `text`.
std::vector<MmapRecord> ParseProcMaps(std::string_view text, bool with_data);

struct ProcessMaps {
  // A thread whose /proc folder has the process's memory: that of a main thread that has exited is empty.
  int tid = -1;
  std::string text;
};
// Without `with_data`, only the lines of code, and of files that are next to code without one. It stops at a
// few megabytes, which only a flood reaches.
ProcessMaps ReadProcessMaps(int pid, bool with_data);

struct MountFacts {
  dev_t device = 0;  // As mappings give it.
  bool is_overlay = false;
};
std::optional<MountFacts> ReadMount(int pid, uint64_t mount_id);

std::optional<std::string> ReadTaskName(int tid);
// Its arguments, with spaces between them, cut at 4 KiB. Empty for a kernel thread, and during exec and exit.
std::string ReadCommandLine(int tid);
// In the hierarchy that names systemd's units and containers.
std::optional<std::string> ReadTaskCgroup(int tid);

// Or a moment later. Zero if it has gone.
int64_t StartEpochNanos(int pid);

struct ProcessIdentity {
  uid_t owner = 0;
  int inner_pid = 0;                // In its own namespace.
  int64_t started_epoch_nanos = 0;  // Or a little earlier.
};
std::optional<ProcessIdentity> ReadProcessIdentity(int pid);

}  // namespace ptop
