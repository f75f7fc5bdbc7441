#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <mutex>
#include <vector>

#include "base/byte_reader.h"
#include "base/unique_fd.h"

namespace ptop {

// A container that lives for milliseconds takes its files with it, and the resolver may be busy for longer.
// So when a process maps a file that is new to it, the reader holds on to the process's program and root for
// a moment. That asks nothing of any file system. Any thread, but only one may call the first two.
class PinnedFiles {
 public:
  enum class Kind { kProgram, kRoot };

  // For a PERF_RECORD_MMAP2. Returns false if it came too late.
  bool OnMapping(int pid, uint64_t time, Bytes record);
  // The root that the process had before may be that of another container, so it is no longer given.
  void OnExec(int pid);
  // O_PATH descriptors, newest first.
  std::vector<UniqueFd> Of(int pid, Kind kind) const;
  // A pin keeps its mount busy, so it goes once the resolver is past its record.
  void ReleaseBefore(uint64_t time);

 private:
  struct Pin {
    int pid = 0;
    uint64_t time = 0;  // Of its record.
    UniqueFd program, root;
    bool is_before_exec = false;
  };

  std::array<uint64_t, 2048> seen_{};  // A cache of hashes of files.
  int pinned_pid_ = -1;
  mutable std::mutex mutex_;
  std::deque<Pin> pins_;
};

}  // namespace ptop
