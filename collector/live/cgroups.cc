#include "collector/live/cgroups.h"

#include <fcntl.h>
#include <mntent.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <memory>

#include "base/text.h"
#include "collector/events/kernel_files.h"

namespace ptop {
namespace {

// Version 1's, where that has the controller, else the unified one.
StatusOr<std::string> PerfCgroupMount() {
  const std::unique_ptr<FILE, int (*)(FILE*)> mounts(setmntent("/proc/self/mounts", "re"), endmntent);
  std::string unified;
  while (const mntent* mount = mounts ? getmntent(mounts.get()) : nullptr) {
    const std::string_view type = mount->mnt_type;
    if (type == "cgroup" && hasmntopt(mount, "perf_event")) return std::string(mount->mnt_dir);
    if (type == "cgroup2" && unified.empty()) unified = mount->mnt_dir;
  }
  if (unified.empty())
    return Failure("no cgroup hierarchy is mounted; run: sudo mount -t cgroup2 none /sys/fs/cgroup");
  return unified;
}

}  // namespace

StatusOr<std::vector<Scope::Cgroup>> OpenCgroups(const std::vector<std::string>& names) {
  ASSIGN_OR_RETURN(const std::string mount, PerfCgroupMount());
  std::vector<std::string> directories;
  for (const std::string& name : names) {
    const std::string path = name.starts_with(mount) ? name : fmt::format("{}/{}", mount, name);
    directories.push_back(std::filesystem::path(path + "/").lexically_normal());
  }
  std::sort(directories.begin(), directories.end());
  std::vector<Scope::Cgroup> cgroups;
  for (const std::string& directory : directories) {
    UniqueFd fd(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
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
