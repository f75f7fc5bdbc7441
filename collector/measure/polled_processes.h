#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <string>

#include "collector/proc/proc_tasks.h"
#include "collector/records/records.h"

namespace ptop {

// Makes the records of mappings and of exec from /proc, where no perf event tells of them.
class PolledProcesses {
 public:
  explicit PolledProcesses(RecordSink& sink) : sink_(sink) {}

  // Before a new stack of the thread is passed on. It looks once for each value of `now`.
  void CatchUp(TaskId task, uint64_t now);
  void KeepOnly(const absl::flat_hash_set<int>& pids) {
    absl::erase_if(known_, [&](const auto& entry) { return !pids.contains(entry.first); });
  }

 private:
  struct Known {
    uint64_t looked_at = 0;
    std::string size;  // Of its address space. Any new mapping changes that, and it is cheap to read.
    uint64_t start_stack = 0;
    absl::flat_hash_set<uint64_t> mappings;  // Hashes.
  };

  RecordSink& sink_;
  absl::flat_hash_map<int, Known> known_;
};

}  // namespace ptop
