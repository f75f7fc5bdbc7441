#pragma once

#include <absl/container/flat_hash_map.h>
#include <sys/types.h>

#include <cstdint>
#include <ctime>
#include <optional>
#include <vector>

#include "collector/target/cpu_meter.h"

namespace ptop {

// Adds up the CPU clocks of a set of processes, which anyone may read. A child that comes and goes between
// two readings counts once its parent has waited for it. A process that has not run costs one system call.
class ProcessMeter : public CpuMeter {
 public:
  ProcessMeter(std::vector<int> roots, bool with_descendants)
      : roots_(std::move(roots)), finds_children_(with_descendants), counts_reaped_(with_descendants) {}
  // Root's processes wait for everyone else's.
  explicit ProcessMeter(uid_t user) : user_(user), counts_reaped_(user != 0) {}

  CpuTime Read(const std::vector<int>& pids, absl::FunctionRef<void()> keep_up) override;

 private:
  struct Process {
    clockid_t clock = 0;
    uint64_t nanos = 0;
    std::optional<ProcessStat> stat;  // Among very many, read only once it runs.
  };

  void Adopt(int pid, bool with_stat);
  void AdoptUsersProcesses(absl::FunctionRef<void()> keep_up);
  void AdoptChildren(int pid);
  void Update(int pid, uint64_t nanos);
  void Bury(int pid);
  void SettleReaped();

  const std::vector<int> roots_;
  const std::optional<uid_t> user_;
  const bool finds_children_ = false;
  const bool counts_reaped_;
  absl::flat_hash_map<int, Process> processes_;
  std::vector<int> unread_;  // In this reading.
  uint64_t readings_ = 0;
  uint64_t new_after_ = 0;  // A process that started later has used all its time in the target.
  CpuTime used_;
  // The time of children that parents reaped in this reading, and the part of that which was already counted
  // or was used before sampling began. The latter may appear one reading late.
  CpuTime reaped_;
  CpuTime buried_;
  CpuTime buried_earlier_;
};

}  // namespace ptop
