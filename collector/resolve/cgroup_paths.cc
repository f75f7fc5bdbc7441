#include "collector/resolve/cgroup_paths.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/clock.h"
#include "collector/proc/cgroup_mount.h"
#include "collector/proc/proc_files.h"

namespace ptop {
namespace {

constexpr uint64_t kHierarchyPauseNanos = 10 * kNanosPerSecond;
// Whoever has been delegated a cgroup can make any number below it.
constexpr uint64_t kHierarchyPausePerReading = 500;
constexpr size_t kMostCgroupBytes = size_t{4} << 20;

}  // namespace

void CgroupPaths::Add(uint64_t id, std::string_view path) {
  if (live_ && bytes_ >= kMostCgroupBytes) {
    by_id_.clear();
    bytes_ = 0;
  }
  Keep(id, std::string(path));
}

void CgroupPaths::Keep(uint64_t id, std::string path) {
  const size_t bytes = 2 * sizeof(CachedName) + path.size();
  if (by_id_.insert_or_assign(id, CachedName(std::move(path))).second) bytes_ += bytes;
}

void CgroupPaths::ReadHierarchy() {
  // Where perf_event is mounted by itself, its cgroups say little.
  const std::optional<CgroupMount> mount = FindPerfCgroupMount();
  if (!mount || !mount->unified) return;
  const std::string& top = mount->directory;
  const auto add = [&](const std::string& directory) {
    // A cgroup's id is its directory's inode number.
    struct stat facts {};
    if (stat(directory.c_str(), &facts) != 0) return;
    Keep(facts.st_ino, directory == top ? "/" : directory.substr(top.size()));
  };
  add(top);
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(top, error), end;
       !error && entry != end && bytes_ < kMostCgroupBytes; entry.increment(error)) {
    if (entry->is_directory(error)) add(entry->path());
  }
}

StringId CgroupPaths::PathOf(uint64_t id, Process& process, Names& names) {
  if (const auto known = by_id_.find(id); known != by_id_.end()) return known->second.IdIn(names);
  if (!live_) return {};
  if (id != 0 && NowNanos() > next_reading_) {
    const uint64_t began = NowNanos(CLOCK_THREAD_CPUTIME_ID);
    ReadHierarchy();
    const uint64_t cost = NowNanos(CLOCK_THREAD_CPUTIME_ID) - began;
    next_reading_ = NowNanos() + std::max(kHierarchyPauseNanos, kHierarchyPausePerReading * cost);
    return PathOf(id, process, names);
  }
  if (!process.cgroup) process.cgroup = CachedName(ReadTaskCgroup(process.pid).value_or(""));
  return process.cgroup->IdIn(names);
}

void CgroupPaths::ForgetIds() {
  for (auto& [id, path] : by_id_) path.ForgetId();
}

}  // namespace ptop
