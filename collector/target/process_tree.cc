#include "collector/target/process_tree.h"

#include <algorithm>
#include <csignal>
#include <map>

#include "base/clock.h"
#include "base/files.h"
#include "collector/proc/task_status.h"
#include "collector/target/task_handle.h"

namespace ptop {
namespace {

constexpr uint64_t kStopPatienceNanos = 200 * kNanosPerMilli;
// For a tree that goes on growing, because we may not signal it.
constexpr int kMostFreezeRounds = 32;

class ProcessTree {
 public:
  explicit ProcessTree(int root) { members_.emplace(root, TaskHandle::OfProcess(root)); }

  // All are stopped first, or a child born just before its parent's end could no longer be found.
  void Signal(int signal) {
    const uint64_t deadline = NowNanos() + kStopPatienceNanos;
    for (int round = 0; round < kMostFreezeRounds; ++round) {
      SignalMembers(SIGSTOP);
      while (AnyMayFork() && NowNanos() < deadline) usleep(500);
      if (!AddChildren()) break;
    }
    SignalMembers(signal);
    SignalMembers(SIGCONT);
  }

  bool HasEnded() {
    std::erase_if(members_, [](const auto& member) { return !member.second.IsAlive(); });
    return members_.empty();
  }

 private:
  void SignalMembers(int signal) const {
    for (const auto& [pid, member] : members_) member.Signal(signal);
  }

  bool AnyMayFork() const {
    return std::any_of(members_.begin(), members_.end(), [](const auto& member) {
      const std::optional<TaskStatus> status = ReadTaskStatus(member.first);
      return status && status->state == 'R';
    });
  }

  bool AddChildren() {
    if (HasEnded()) return false;
    const size_t before = members_.size();
    for (const int pid : NumberedEntries("/proc")) {
      const std::optional<TaskStatus> status = members_.contains(pid) ? std::nullopt : ReadTaskStatus(pid);
      if (!status || !members_.contains(status->parent_pid)) continue;
      if (TaskHandle child = TaskHandle::OfProcess(pid); child.IsAlive())
        members_.emplace(pid, std::move(child));
    }
    return members_.size() > before;
  }

  std::map<int, TaskHandle> members_;
};

}  // namespace

void EndProcessTree(int root, uint64_t patience_nanos) {
  ProcessTree tree(root);
  tree.Signal(SIGTERM);
  const uint64_t deadline = NowNanos() + patience_nanos;
  while (!tree.HasEnded() && NowNanos() < deadline) usleep(2000);
  if (!tree.HasEnded()) tree.Signal(SIGKILL);
}

}  // namespace ptop
