#include "collector/live/proc_tasks.h"

#include <pwd.h>
#include <sys/stat.h>

#include <array>

#include "base/files.h"
#include "base/text.h"

namespace ptop {
namespace {

std::string TaskStatusText(int tid) { return ReadFile(fmt::format("/proc/{}/status", tid)).value_or(""); }

std::string_view FieldOfTaskStatus(std::string_view text, std::string_view key) {
  for (const std::string_view line : Split(text, '\n')) {
    if (line.substr(0, line.find(':')) == key) return Trim(line.substr(key.size() + 1));
  }
  return {};
}

}  // namespace

std::optional<TaskStatus> ReadTaskStatus(int tid) {
  const std::string text = TaskStatusText(tid);
  const std::optional<int> pid = ParseInteger<int>(FieldOfTaskStatus(text, "Tgid"));
  const std::string_view state = FieldOfTaskStatus(text, "State");
  if (!pid || state.empty()) return std::nullopt;
  return TaskStatus{*pid, state[0], std::string(FieldOfTaskStatus(text, "Name"))};
}

std::string TaskStatusField(int tid, std::string_view key) {
  return std::string(FieldOfTaskStatus(TaskStatusText(tid), key));
}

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
  return IsThreadAlive(pid) || ParseInteger<int>(TaskStatusField(pid, "Threads")).value_or(0) > 1;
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
