#include "collector/target/cgroups.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include <sys/stat.h>
#include "base/text.h"
#include "collector/proc/cgroup_mount.h"
#include "collector/proc/kernel_files.h"
#include "collector/proc/task_status.h"

namespace ptop {
namespace {

UniqueFd OpenCgroupDirectory(const std::string& directory) {
  return UniqueFd(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

// Zero for none. The kernel does not give a removed cgroup's number to the next.
ino_t CgroupNumber(const UniqueFd& directory) {
  struct stat facts {};
  return fstat(directory.get(), &facts) == 0 ? facts.st_ino : 0;
}

// Adds the directories of the topmost that `filter` keeps. False if there is none.
bool FindCgroups(const CgroupMount& mount, const CgroupFilter& filter, std::vector<std::string>& directories,
                 const std::string& path = "/") {
  if (filter.Keeps(path)) {
    directories.push_back(mount.directory + path);
    return true;
  }
  bool found = false;
  std::error_code error, vanished;
  for (std::filesystem::directory_iterator child(mount.directory + path, error), end; child != end;
       child.increment(error)) {
    if (child->is_directory(vanished))
      found |= FindCgroups(mount, filter, directories, path + child->path().filename().string() + "/");
  }
  return found;
}

}  // namespace

StatusOr<std::vector<Scope::Cgroup>> OpenCgroups(const CgroupFilter& wanted) {
  const std::optional<CgroupMount> mount = FindPerfCgroupMount();
  if (!mount)
    return Failure("no cgroup hierarchy is mounted; run: sudo mount -t cgroup2 none /sys/fs/cgroup");
  std::vector<std::string> directories;
  for (const std::string& name : wanted.cgroups) {
    const bool is_directory = name.starts_with(mount->directory) || name.starts_with("/sys/fs/cgroup/");
    const std::string path = is_directory ? name : fmt::format("{}/{}", mount->directory, name);
    directories.push_back(std::filesystem::path(path + "/").lexically_normal());
  }
  for (const std::string& unit : wanted.units) {
    if (FindCgroups(*mount, {.units = {unit}}, directories)) continue;
    return Failure(
        "no unit {} is running, by the cgroups in {}; `systemctl list-units --state=running` lists them",
        unit, mount->directory);
  }
  for (const std::string& container : wanted.containers) {
    if (FindCgroups(*mount, {.containers = {container}}, directories)) continue;
    return Failure(
        "no container {} is running, by the cgroups in {}; give its id, as `docker ps` or `crictl ps` shows "
        "it",
        container, mount->directory);
  }
  std::sort(directories.begin(), directories.end());
  std::vector<Scope::Cgroup> cgroups;
  for (const std::string& directory : directories) {
    UniqueFd fd = OpenCgroupDirectory(directory);
    if (!fd.valid() && errno != ENOENT)
      return Failure("cannot open the cgroup {}: {}", directory, ErrnoText(errno));
    if (!fd.valid()) {
      return Failure("no such cgroup: {}; `systemd-cgls` lists them, and /proc/PID/cgroup names a process's",
                     directory);
    }
    if (cgroups.empty() || !directory.starts_with(cgroups.back().directory))
      cgroups.push_back({directory, std::move(fd)});
  }
  return cgroups;
}

bool ReopenIfReplaced(Scope::Cgroup& cgroup) {
  UniqueFd present = OpenCgroupDirectory(cgroup.directory);
  if (!present.valid() && errno != ENOENT) return false;
  if (CgroupNumber(present) == CgroupNumber(cgroup.fd)) return false;
  cgroup.fd = std::move(present);
  return true;
}

Status ExplainRefusedCgroup(const Scope::Cgroup& cgroup) {
  return Failure(
      "perf events cannot follow {}: it is not a cgroup of the hierarchy that has the perf_event controller; "
      "give "
      "a path from that line of /proc/PID/cgroup, or else from its line 0::, or use -p",
      cgroup.directory);
}

std::vector<TaskId> TasksInCgroup(const std::string& directory) {
  std::optional<std::string> list = ReadKernelText(directory + "/cgroup.threads");
  if (!list) list = ReadKernelText(directory + "/tasks").value_or("");
  std::vector<TaskId> tasks;
  for (const std::string_view line : Split(*list, '\n')) {
    const int tid = ParseInteger<int>(line).value_or(0);
    if (const std::optional<TaskStatus> status = ReadTaskStatus(tid)) tasks.push_back({status->pid, tid});
  }
  std::error_code error;
  for (std::filesystem::directory_iterator child(directory, error), end; child != end;
       child.increment(error)) {
    if (!child->is_directory(error)) continue;
    const std::vector<TaskId> more = TasksInCgroup(child->path());
    tasks.insert(tasks.end(), more.begin(), more.end());
  }
  return tasks;
}

}  // namespace ptop
