#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "collector/proc/cgroup_mount.h"
#include "collector/proc/proc_tasks.h"

namespace ptop {

// How long cgroups' CPU quotas hold threads back. One thread at a time. Holds an entry for each process and
// cgroup that it was lately asked about.
class CpuQuotas {
 public:
  struct Waiter {
    TaskId task;
    uint32_t cpu = 0;
    bool waited = false;  // For that CPU, and long.
  };

  // For each, its part of what its cgroups have counted since the last call.
  std::vector<uint64_t> Throttled(std::span<const Waiter> threads, uint64_t now);

 private:
  struct Process {
    std::vector<std::string> limited;  // The folders of its cgroup and those above it, if they have a quota.
    uint64_t read_at = 0;
  };
  struct Group {
    uint64_t throttled_nanos = 0;
    uint64_t read_at = 0;
  };

  const std::vector<std::string>& LimitedGroupsOf(const Waiter& thread, uint64_t now);
  bool HasQuota(const std::string& folder) const;
  uint64_t TakeGrowth(const std::string& folder, uint64_t cpus, uint64_t now);

  const std::optional<CgroupMount> mount_ = FindCgroupMount("cpu");
  absl::flat_hash_map<int, Process> processes_;
  absl::flat_hash_map<std::string, Group> groups_;
  uint64_t asked_at_ = 0;
};

}  // namespace ptop
