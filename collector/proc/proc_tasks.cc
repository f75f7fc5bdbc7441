#include "collector/proc/proc_tasks.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "base/files.h"
#include "base/text.h"
#include "collector/proc/kernel_files.h"
#include "collector/proc/process_stat.h"
#include "collector/proc/task_status.h"

namespace ptop {

std::vector<TaskId> ThreadsOf(int pid) {
  std::vector<TaskId> threads;
  for (const int tid : NumberedEntries(fmt::format("/proc/{}/task", pid))) threads.push_back({pid, tid});
  return threads;
}

std::optional<std::vector<int>> ChildrenOf(TaskId thread) {
  const std::optional<std::string> list =
      ReadKernelText(fmt::format("/proc/{}/task/{}/children", thread.pid, thread.tid));
  if (!list) return std::nullopt;
  std::vector<int> children;
  for (const std::string_view word : Split(*list, ' ')) {
    if (const std::optional<int> pid = ParseInteger<int>(word)) children.push_back(*pid);
  }
  return children;
}

std::vector<int> DescendantsOf(const std::vector<int>& roots) {
  // The kernel's own lists spare reading every process on the machine, but they are a build option.
  const bool listed = ChildrenOf({getpid(), getpid()}).has_value();
  absl::flat_hash_map<int, std::vector<int>> children_by_parent;
  for (const int pid : listed ? std::vector<int>() : NumberedEntries("/proc")) {
    if (const std::optional<ProcessStat> stat = ReadProcessStat(pid))
      children_by_parent[stat->parent_pid].push_back(pid);
  }
  std::vector<int> tree = roots;
  absl::flat_hash_set<int> seen(roots.begin(), roots.end());
  seen.insert(getpid());
  const auto add = [&](const std::vector<int>& children) {
    for (const int child : children) {
      if (seen.insert(child).second) tree.push_back(child);
    }
  };
  for (size_t next = 0; next < tree.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
    if (listed) {
      for (const TaskId thread : ThreadsOf(tree[next])) add(ChildrenOf(thread).value_or(std::vector<int>()));
    } else {
      add(children_by_parent[tree[next]]);
    }
  }
  return {tree.begin() + std::ssize(roots), tree.end()};
}

bool IsThreadAlive(int tid) {
  const std::optional<TaskStatus> status = ReadTaskStatus(tid);
  return status && !status->exited();
}

bool IsProcessAlive(int pid) {
  const std::optional<TaskStatus> status = ReadTaskStatus(pid);
  return status && (!status->exited() || status->threads > 1);
}

std::optional<uid_t> ProcessOwner(int pid) {
  struct stat directory {};
  if (stat(fmt::format("/proc/{}", pid).c_str(), &directory) != 0) return std::nullopt;
  return directory.st_uid;
}

std::string UserName(uid_t user) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> strings;
  getpwuid_r(user, &entry, strings.data(), strings.size(), &found);
  return found ? found->pw_name : std::to_string(user);
}

}  // namespace ptop
