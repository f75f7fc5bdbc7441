#include "collector/target/scope.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/safe_text.h"
#include "base/text.h"
#include "collector/proc/task_status.h"
#include "collector/target/cgroups.h"

namespace ptop {
namespace {

bool HasNumber(const std::vector<int>& numbers, int wanted) {
  return std::find(numbers.begin(), numbers.end(), wanted) != numbers.end();
}

StatusOr<TaskStatus> FindLivingTask(int tid, bool as_process) {
  const std::string_view noun = as_process ? "process" : "thread";
  const std::optional<TaskStatus> status = ReadTaskStatus(tid);
  if (!status) {
    return Failure("no such {}: {}; `ps -e{}` lists those that can be seen from here", noun, tid,
                   as_process ? "" : "T");
  }
  if (as_process ? !IsProcessAlive(status->pid) : status->exited()) {
    return Failure("{} {} has already exited", noun, tid);
  }
  return *status;
}

Status ResolveTasks(const Target& target, Scope& scope) {
  constexpr size_t kMostTitledTasks = 3;
  scope.kind = Scope::Kind::kTasks;
  std::vector<std::string> titles;
  // A list from pgrep or pidof is out of date as soon as it is made.
  std::vector<int> gone;
  Status first_failure;
  const auto find = [&](int id, bool as_process) {
    StatusOr<TaskStatus> status = FindLivingTask(id, as_process);
    first_failure.Update(status.status());
    if (!status.ok()) gone.push_back(id);
    return status;
  };
  for (const int pid : target.pids) {
    const StatusOr<TaskStatus> status = find(pid, true);
    if (!status.ok() || HasNumber(scope.pids, status->pid)) continue;
    scope.pids.push_back(status->pid);
    titles.push_back(fmt::format("pid {} ({})", status->pid, status->name));
  }
  for (const int tid : target.tids) {
    const StatusOr<TaskStatus> status = find(tid, false);
    if (!status.ok() || scope.Names({status->pid, tid})) continue;
    scope.threads.push_back({status->pid, tid});
    titles.push_back(fmt::format("thread {} ({})", tid, status->name));
  }
  if (titles.empty()) return first_failure;
  if (!gone.empty()) {
    scope.notes.push_back(fmt::format("{} {} no longer running, so only the rest of the list is sampled",
                                      fmt::join(gone, ", "), gone.size() > 1 ? "are" : "is"));
  }
  if (titles.size() > kMostTitledTasks) {
    titles[kMostTitledTasks - 1] = fmt::format("and {} more", titles.size() - kMostTitledTasks + 1);
    titles.resize(kMostTitledTasks);
  }
  scope.title = fmt::format("{}", fmt::join(titles, ", "));
  return OkStatus();
}

Status ResolveUser(uid_t user, const KernelAccess& access, Scope& scope) {
  scope.kind = Scope::Kind::kUser;
  scope.user = user;
  scope.title = "user " + UserName(user);
  if (access.whole_machine || user == geteuid()) return OkStatus();
  return access.policy.Refusal("sampling another user's processes", 0);
}

Status ResolveCgroups(const Target& target, const KernelAccess& access, Scope& scope) {
  scope.kind = Scope::Kind::kCgroups;
  const CgroupFilter wanted{target.cgroups, target.units, target.containers};
  scope.title = wanted.Description();
  ASSIGN_OR_RETURN(scope.cgroups, OpenCgroups(wanted));
  return access.whole_machine ? OkStatus() : access.policy.Refusal("sampling a cgroup", 0);
}

Status ResolveMachine(const Target& target, const KernelAccess& access, Scope& scope) {
  scope.title = "whole machine";
  if (access.whole_machine) return OkStatus();
  if (target.all_cpus || !target.cpus.empty()) return access.policy.Refusal("sampling the whole machine", 0);
  scope.notes.push_back("only your own processes are sampled; for the whole machine, " +
                        access.policy.Remedy(0));
  return ResolveUser(geteuid(), access, scope);
}

Status ResolveKind(const Target& target, const KernelAccess& access, Scope& scope) {
  const bool has_tasks = !target.pids.empty() || !target.tids.empty();
  const bool has_cgroups = !target.cgroups.empty() || !target.units.empty() || !target.containers.empty();
  if (has_tasks + target.user.has_value() + has_cgroups > 1) {
    return UsageError("choose one kind of target: -p and -t, or -u, or -G, --unit and --container");
  }
  if (has_tasks) return ResolveTasks(target, scope);
  if (target.user) return ResolveUser(*target.user, access, scope);
  if (has_cgroups) return ResolveCgroups(target, access, scope);
  // As with perf, beside any other target a command only sets how long to sample.
  if (target.command.empty() || target.all_cpus || !target.cpus.empty())
    return ResolveMachine(target, access, scope);
  scope.kind = Scope::Kind::kCommand;
  // The title goes into exports, and arguments can hold secrets.
  scope.title = BaseName(target.command.front());
  return OkStatus();
}

}  // namespace

StatusOr<Scope> ResolveScope(const Target& target, const KernelAccess& access,
                             const std::vector<int>& online_cpus) {
  for (const int cpu : target.cpus) {
    if (!HasNumber(online_cpus, cpu))
      return Failure("CPU {} is not online; `lscpu -e` lists those that are", cpu);
  }
  Scope scope{.cpus = target.cpus, .inherit = target.inherit};
  RETURN_IF_ERROR(ResolveKind(target, access, scope));
  if (!scope.cpus.empty()) {
    const std::string cpus =
        fmt::format("CPU{} {}", scope.cpus.size() > 1 ? "s" : "", fmt::join(scope.cpus, ","));
    scope.title = scope.kind == Scope::Kind::kMachine ? cpus : scope.title + " on " + cpus;
  }
  scope.title = SafeText(scope.title);
  return scope;
}

bool Scope::Names(TaskId task) const {
  return HasNumber(pids, task.pid) || std::find(threads.begin(), threads.end(), task) != threads.end();
}

std::vector<TaskId> Scope::ListTasks() const {
  std::vector<TaskId> tasks;
  const auto add = [&](const std::vector<TaskId>& more) {
    tasks.insert(tasks.end(), more.begin(), more.end());
  };
  for (const int pid : pids) add(ThreadsOf(pid));
  if (kind == Kind::kTasks && inherit && !pids.empty()) {
    const std::vector<int> descendants = DescendantsOf(pids);

    for (const int pid : descendants) add(ThreadsOf(pid));
  }
  for (const TaskId thread : threads) {
    if (std::find(tasks.begin(), tasks.end(), thread) == tasks.end()) tasks.push_back(thread);
  }
  for (const Cgroup& cgroup : cgroups) add(TasksInCgroup(cgroup.directory));
  if (kind != Kind::kUser) return tasks;
  for (const int pid : NumberedEntries("/proc")) {
    if (pid != getpid() && ProcessOwner(pid) == user) add(ThreadsOf(pid));
  }
  return tasks;
}

std::vector<int> Scope::WantedOf(std::vector<int> online_cpus) const {
  if (!cpus.empty()) std::erase_if(online_cpus, [&](int cpu) { return !HasNumber(cpus, cpu); });
  return online_cpus;
}

}  // namespace ptop
