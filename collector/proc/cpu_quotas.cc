#include "collector/proc/cpu_quotas.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "base/text.h"
#include "collector/proc/kernel_files.h"

namespace ptop {
namespace {

// A process may be moved, and a quota may be set, at any time. That matters only while it waits.
constexpr uint64_t kWaiterLookUpNanos = 250 * kNanosPerMilli;
constexpr uint64_t kQuotaMemoryNanos = 10 * kNanosPerSecond;

// A line reads `4:cpu,cpuacct:/path`, or in the unified hierarchy `0::/path`.
std::optional<std::string> CpuCgroupOf(int tid, bool unified) {
  const std::string text = ReadKernelText(fmt::format("/proc/{}/cgroup", tid)).value_or("");
  for (std::string_view line : Split(text, '\n')) {
    line.remove_prefix(line.find(':') + 1);
    const std::vector<std::string_view> controllers = Split(line.substr(0, line.find(':')), ',');
    if (unified ? controllers.empty() : std::ranges::count(controllers, "cpu") != 0)
      return std::string(line.substr(line.find(':') + 1));
  }
  return std::nullopt;
}

// The sum over all CPUs.
uint64_t ReadThrottledNanos(const std::string& folder) {
  const std::string text = ReadKernelText(folder + "/cpu.stat").value_or("");
  for (const std::string_view line : Split(text, '\n')) {
    const uint64_t number = ParseInteger<uint64_t>(line.substr(line.find(' ') + 1)).value_or(0);
    if (line.starts_with("throttled_time ")) return number;
    if (line.starts_with("throttled_usec ")) return number * 1000;
  }
  return 0;
}

}  // namespace

bool CpuQuotas::HasQuota(const std::string& folder) const {
  if (!mount_->unified) return ReadKernelNumber(folder + "/cpu.cfs_quota_us").value_or(-1) > 0;
  return !ReadKernelText(folder + "/cpu.max").value_or("max").starts_with("max");
}

const std::vector<std::string>& CpuQuotas::LimitedGroupsOf(const Waiter& thread, uint64_t now) {
  Process& process = processes_[thread.task.pid];
  const bool is_stale = process.read_at == 0 ? thread.waited || asked_at_ == 0
                                             : thread.waited && process.read_at + kWaiterLookUpNanos <= now;
  if (!is_stale) return process.limited;
  process.read_at = now;
  std::optional<std::string> path = CpuCgroupOf(thread.task.tid, mount_->unified);
  if (!path) return process.limited;  // It has gone.
  process.limited.clear();
  if (*path == "/") path->clear();
  for (;; path->resize(path->rfind('/'))) {
    if (std::string folder = mount_->directory + *path; HasQuota(folder))
      process.limited.push_back(std::move(folder));
    if (!path->starts_with('/')) return process.limited;
  }
}

// The first reading of a cgroup has nothing to go by, but that no more time than this has passed.
uint64_t CpuQuotas::TakeGrowth(const std::string& folder, uint64_t cpus, uint64_t now) {
  const uint64_t total = ReadThrottledNanos(folder);
  const Group before = std::exchange(groups_[folder], {total, now});
  const uint64_t growth = (total - std::min(total, before.throttled_nanos)) / cpus;
  if (asked_at_ == 0) return 0;
  return before.read_at != 0 ? growth : std::min(growth, now - asked_at_);
}

std::vector<uint64_t> CpuQuotas::Throttled(std::span<const Waiter> threads, uint64_t now) {
  std::vector<uint64_t> nanos(threads.size());
  if (!mount_) return nanos;
  absl::flat_hash_map<std::string, std::vector<size_t>> members;
  for (size_t i = 0; i < threads.size(); ++i) {
    for (const std::string& folder : LimitedGroupsOf(threads[i], now)) members[folder].push_back(i);
  }
  for (const auto& [folder, indexes] : members) {
    absl::flat_hash_set<uint32_t> cpus;
    for (const size_t i : indexes) {
      if (threads[i].waited) cpus.insert(threads[i].cpu);
    }
    // Until a wait ends, there is nobody to tell.
    if (cpus.empty() && groups_.contains(folder)) continue;
    const uint64_t growth = TakeGrowth(folder, std::max<size_t>(cpus.size(), 1), now);
    for (const size_t i : indexes) nanos[i] = std::max(nanos[i], growth);
  }
  const auto is_old = [now](const auto& entry) { return entry.second.read_at + kQuotaMemoryNanos < now; };
  absl::erase_if(processes_, is_old);
  absl::erase_if(groups_, is_old);
  asked_at_ = now;
  return nanos;
}

}  // namespace ptop
