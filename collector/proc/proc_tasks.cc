#include "collector/proc/proc_tasks.h"

#include <pwd.h>
#include <sys/stat.h>

#include <array>

#include "base/files.h"
#include "collector/proc/task_status.h"

namespace ptop {

std::vector<TaskId> ThreadsOf(int pid) {
  std::vector<TaskId> threads;
  for (const int tid : NumberedEntries(fmt::format("/proc/{}/task", pid))) threads.push_back({pid, tid});
  return threads;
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
