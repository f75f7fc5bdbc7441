#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"
#include "collector/plan/kernel_access.h"
#include "collector/plan/sampling_options.h"
#include "collector/proc/proc_tasks.h"

namespace ptop {

// A Target that is known to exist, and that we may sample.
struct Scope {
  enum class Kind { kMachine, kCgroups, kUser, kTasks, kCommand };
  struct Cgroup {
    std::string directory;
    UniqueFd fd;  // Invalid while it is gone.
  };

  Kind kind = Kind::kMachine;
  std::string title;
  std::vector<std::string> notes;
  std::vector<int> pids;  // For kCommand, its own once it is forked.
  std::vector<TaskId> threads;
  uid_t user = 0;
  std::vector<Cgroup> cgroups;
  std::vector<int> cpus;  // Empty for all.
  bool inherit = true;

  bool IsTaskTree() const { return kind == Kind::kTasks || kind == Kind::kCommand; }
  // It is only some of the tasks that per-CPU events would see.
  bool PicksTasks() const { return IsTaskTree() || kind == Kind::kUser; }
  // Whether the user gave its number, or it is the command.
  bool Names(TaskId task) const;
  // Those in it now, by /proc. Empty for the machine.
  std::vector<TaskId> ListTasks() const;
  std::vector<int> WantedOf(std::vector<int> online_cpus) const;
};

StatusOr<Scope> ResolveScope(const Target& target, const KernelAccess& access,
                             const std::vector<int>& online_cpus);

}  // namespace ptop
