#include "collector/target/process_meter.h"

#include <unistd.h>

#include <algorithm>

#include "base/clock.h"
#include "base/files.h"
#include "collector/proc/proc_tasks.h"

namespace ptop {
namespace {

// With more, reading a file for each would hold up the start.
constexpr size_t kMostStatsAtFirst = 256;
// /proc lists children for each thread, so only this many threads are read. Children of the others are found
// by events, or counted once they are reaped.
constexpr size_t kMostThreadsSearched = 16;
constexpr size_t kFilesBetweenKeepingUp = 64;
constexpr size_t kCallsBetweenKeepingUp = 1024;

}  // namespace

CpuTime ProcessMeter::Read(const std::vector<int>& pids, absl::FunctionRef<void()> keep_up) {
  const uint64_t began_at = NowNanos(CLOCK_BOOTTIME);
  for (const auto& [pid, process] : processes_) unread_.push_back(pid);
  if (readings_ == 0) {
    for (const int pid : roots_) Adopt(pid, true);
  }
  if (user_) AdoptUsersProcesses(keep_up);
  if (finds_children_) {
    for (const int pid : pids) Adopt(pid, readings_ > 0 || processes_.size() < kMostStatsAtFirst);
  }
  for (size_t calls = 1, files = 0; !unread_.empty(); ++calls) {
    const int pid = unread_.back();
    unread_.pop_back();
    const Process& process = processes_.at(pid);
    const uint64_t nanos = NowNanos(process.clock);  // Zero for one that has gone.
    const bool changed = nanos != process.nanos || nanos == 0;
    if (changed) Update(pid, nanos);
    if ((changed && ++files % kFilesBetweenKeepingUp == 0) || calls % kCallsBetweenKeepingUp == 0) keep_up();
  }
  SettleReaped();
  // Start times are rounded down. A process can join a user at any age, but a tree only at its birth.
  if (readings_ == 0 || user_) new_after_ = Growth(NanosPerProcTick(), began_at);
  ++readings_;
  return used_;
}

void ProcessMeter::Adopt(int pid, bool with_stat) {
  Process process;
  if (processes_.contains(pid) || pid == getpid() || clock_getcpuclockid(pid, &process.clock) != 0) return;
  if (with_stat) process.stat = ReadProcessStat(pid);
  if (with_stat && !process.stat) return;
  if (readings_ > 0 && process.stat && process.stat->started_at >= new_after_) {
    process.stat->own = process.stat->reaped = {};
  } else {
    process.nanos = NowNanos(process.clock);
  }
  processes_.emplace(pid, process);
  if (readings_ > 0) unread_.push_back(pid);
}

void ProcessMeter::AdoptUsersProcesses(absl::FunctionRef<void()> keep_up) {
  size_t calls = 0;
  for (const int pid : NumberedEntries("/proc")) {
    if (processes_.contains(pid)) continue;
    if (ProcessOwner(pid) == user_) Adopt(pid, readings_ > 0 || processes_.size() < kMostStatsAtFirst);
    if (++calls % kCallsBetweenKeepingUp == 0 && readings_ > 0) keep_up();
  }
}

void ProcessMeter::AdoptChildren(int pid) {
  std::vector<TaskId> threads = ThreadsOf(pid);
  threads.resize(std::min(threads.size(), kMostThreadsSearched));
  for (const TaskId thread : threads) {
    for (const int child : ChildrenOf(thread).value_or(std::vector<int>())) Adopt(child, true);
  }
}

void ProcessMeter::Update(int pid, uint64_t nanos) {
  Process& process = processes_.at(pid);
  const std::optional<ProcessStat> stat = ReadProcessStat(pid);
  const ProcessStat before = process.stat.value_or(stat.value_or(ProcessStat()));
  const bool same = stat && stat->started_at == before.started_at && nanos >= process.nanos;
  if (!same || (user_ && ProcessOwner(pid) != user_)) return Bury(pid);
  used_ += {nanos - process.nanos, Growth(before.own.kernel_nanos, stat->own.kernel_nanos)};
  if (counts_reaped_) reaped_ += Growth(before.reaped, stat->reaped);
  process.nanos = nanos;
  process.stat = stat;
  if (finds_children_) AdoptChildren(pid);
}

void ProcessMeter::Bury(int pid) {
  const Process process = processes_.extract(pid).mapped();
  const ProcessStat stat = process.stat.value_or(ProcessStat());
  buried_ += {process.nanos, stat.own.kernel_nanos};
  buried_ += stat.reaped;
}

void ProcessMeter::SettleReaped() {
  // A child may have been reaped after it was read, but before its parent was.
  std::vector<int> gone;
  for (const auto& [pid, process] : processes_) {
    if (reaped_.nanos != 0 && process.nanos != 0 && NowNanos(process.clock) == 0) gone.push_back(pid);
  }
  for (const int pid : gone) Bury(pid);
  const CpuTime rest = Growth(buried_earlier_, reaped_);
  used_ += Growth(buried_, rest);
  // Time of exited children that has not appeared in a parent's total by now never will: it is rounding, or
  // they were reaped outside the target.
  const CpuTime unshown = Growth(reaped_, buried_earlier_);
  const uint64_t rounding = 2 * NanosPerProcTick();
  buried_earlier_ = Growth(rest, buried_);
  buried_earlier_ += {std::min(unshown.nanos, rounding), std::min(unshown.kernel_nanos, rounding)};
  reaped_ = buried_ = {};
}

}  // namespace ptop
