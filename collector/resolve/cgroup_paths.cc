#include "collector/resolve/cgroup_paths.h"

#include <sys/stat.h>

#include <filesystem>

#include "base/clock.h"
#include "collector/proc/cgroup_mount.h"
#include "collector/proc/proc_files.h"

namespace ptop {
namespace {

constexpr uint64_t kHierarchyPauseNanos = 10 * kNanosPerSecond;

}  // namespace

void CgroupPaths::Add(uint64_t id, std::string_view path) {
  if (live_ && by_id_.size() >= forget_at_) {
    by_id_.clear();
    ReadHierarchy();
  }
  by_id_[id] = CachedName(std::string(path));
}

void CgroupPaths::ReadHierarchy() {
  read_at_ = NowNanos();
  // Where perf_event is mounted by itself, its cgroups say little.
  const std::optional<CgroupMount> mount = FindPerfCgroupMount();
  if (!mount || !mount->unified) return;
  const std::string& top = mount->directory;
  const auto add = [&](const std::string& directory) {
    // A cgroup's id is its directory's inode number.
    struct stat facts {};
    if (stat(directory.c_str(), &facts) != 0) return;
    by_id_[facts.st_ino] = CachedName(directory == top ? "/" : directory.substr(top.size()));
  };
  add(top);
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(top, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->is_directory(error)) add(entry->path());
  }
  forget_at_ = std::max(forget_at_, 2 * by_id_.size());
}

StringId CgroupPaths::PathOf(uint64_t id, Process& process, Names& names) {
  if (const auto known = by_id_.find(id); known != by_id_.end()) return known->second.IdIn(names);
  if (!live_) return {};
  if (id != 0 && NowNanos() > read_at_ + kHierarchyPauseNanos) {
    ReadHierarchy();
    return PathOf(id, process, names);
  }
  if (!process.cgroup) process.cgroup = CachedName(ReadTaskCgroup(process.pid).value_or(""));
  return process.cgroup->IdIn(names);
}

void CgroupPaths::ForgetIds() {
  for (auto& [id, path] : by_id_) path.ForgetId();
}

}  // namespace ptop
