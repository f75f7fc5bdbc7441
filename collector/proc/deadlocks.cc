#include "collector/proc/deadlocks.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <optional>
#include <utility>

#include "base/plural.h"
#include "base/safe_text.h"
#include "collector/proc/remote_memory.h"
#include "collector/proc/task_status.h"

namespace ptop {
namespace {

constexpr uint32_t kFutexLockPi2 = 13;  // Newer than the oldest kernel headers that ptop builds with.
constexpr uint32_t kContendedMutex = 2;
constexpr size_t kNoWaiter = SIZE_MAX;
constexpr size_t kMostNamedInDeadlock = 8;
constexpr size_t kMostDeadlockNotes = 5;

struct FutexWait {
  explicit FutexWait(const BlockingCall& call)
      : command(call.arguments[1] & FUTEX_CMD_MASK),
        is_private((call.arguments[1] & FUTEX_PRIVATE_FLAG) != 0),
        expected(static_cast<uint32_t>(call.arguments[2])),
        has_timeout(call.arguments[3] != 0) {}

  bool inherits_priority() const { return command == FUTEX_LOCK_PI || command == kFutexLockPi2; }

  uint32_t command;
  bool is_private;
  uint32_t expected;
  bool has_timeout;
};

// As the waiter's pid namespace numbers it. Zero if the futex is no mutex that names its holder.
int HolderOfMutex(int tid, const BlockingCall& call) {
  // glibc's pthread_mutex_t starts with the futex, a count of recursion, and the holder.
  std::array<uint32_t, 5> words{};
  ReadRemoteMemory(tid, call.arguments[0], std::as_writable_bytes(std::span(words)));
  const uint32_t futex = words[0], holder = words[2], users = words[call.is_32_bit() ? 4 : 3];
  const auto in_futex = static_cast<int>(futex & FUTEX_TID_MASK);
  const FutexWait wait(call);
  if (wait.inherits_priority()) return in_futex;
  if (futex != wait.expected) return 0;
  // Other locks, such as malloc's and Rust's, wait on the same value.
  if (futex == kContendedMutex) return users != 0 && users <= FUTEX_TID_MASK ? static_cast<int>(holder) : 0;
  // Robust mutexes and musl's keep the holder in the futex, where musl's plain ones have EBUSY.
  return in_futex != EBUSY || holder == EBUSY ? in_futex : 0;
}

struct MutexWaiter {
  Deadlock::Member member;
  uint64_t turns = 0;
  uint64_t pid_namespace = 0;
  int inner_tid = 0;
  int inner_holder = 0;
  bool is_private = false;
  size_t holder = kNoWaiter;  // Its place among the waiters.
};

std::optional<MutexWaiter> ReadMutexWaiter(TaskId task) {
  // Most threads are passed over with this one read.
  if (!MayWaitForMutex(ReadBlockingCall(task.tid).value_or(BlockingCall()))) return std::nullopt;
  const std::optional<SchedTimes> times = ReadSchedTimes(task.tid);
  const std::optional<BlockingCall> call = ReadBlockingCall(task.tid);
  if (!times || !call || !MayWaitForMutex(*call)) return std::nullopt;
  const int holder = HolderOfMutex(task.tid, *call);
  const std::optional<TaskStatus> status = holder > 0 ? ReadTaskStatus(task.tid) : std::nullopt;
  if (!status) return std::nullopt;
  struct stat pid_namespace {};
  stat(fmt::format("/proc/{}/ns/pid", task.tid).c_str(), &pid_namespace);
  return MutexWaiter{.member = {task, status->name},
                     .turns = times->turns,
                     .pid_namespace = pid_namespace.st_ino,
                     .inner_tid = status->inner_tid,
                     .inner_holder = holder,
                     .is_private = FutexWait(*call).is_private};
}

std::vector<MutexWaiter> ReadMutexWaiters(std::span<const TaskId> threads) {
  std::vector<MutexWaiter> waiters;
  for (const TaskId task : threads) {
    if (std::optional<MutexWaiter> waiter = ReadMutexWaiter(task)) waiters.push_back(*std::move(waiter));
  }
  // These were all in their waits, with their mutexes as read, at one moment: between the two passes.
  std::erase_if(waiters, [](const MutexWaiter& waiter) {
    const int tid = waiter.member.task.tid;
    return !ReadBlockingCall(tid) || ReadSchedTimes(tid).value_or(SchedTimes()).turns != waiter.turns;
  });
  absl::flat_hash_map<std::pair<uint64_t, int>, size_t> places;
  for (size_t place = 0; place < waiters.size(); ++place)
    places[{waiters[place].pid_namespace, waiters[place].inner_tid}] = place;
  for (MutexWaiter& waiter : waiters) {
    const auto holder = places.find(std::pair(waiter.pid_namespace, waiter.inner_holder));
    if (holder == places.end()) continue;
    if (!waiter.is_private || waiters[holder->second].member.task.pid == waiter.member.task.pid)
      waiter.holder = holder->second;
  }
  return waiters;
}

std::string DeadlockText(const Deadlock& deadlock) {
  const auto name = [&](size_t place) {
    return fmt::format("{} ({})", SafeText(deadlock.cycle[place].name), deadlock.cycle[place].task.tid);
  };
  const size_t size = deadlock.cycle.size();
  std::string text = "deadlock: " + name(0) + " waits for a mutex held by ";
  for (size_t place = 1; place < std::min(size, kMostNamedInDeadlock); ++place)
    text += name(place) + ", which waits for ";
  if (size > kMostNamedInDeadlock) text += fmt::format("{} more in turn, and ", size - kMostNamedInDeadlock);
  text += size == 1 ? "itself" : name(0);
  if (deadlock.queued != 0) text += fmt::format("; {} stuck behind", Quantity(deadlock.queued, "thread"));
  return text;
}

}  // namespace

bool MayWaitForMutex(const BlockingCall& call) {
  const FutexWait wait(call);
  if (!call.FutexAddress() || wait.has_timeout) return false;
  const bool has_waiters_bit = (wait.expected & FUTEX_WAITERS) != 0;
  // Condition variables and semaphores wait with a bit set, and may well expect a 2.
  return wait.inherits_priority() ||
         (wait.command == FUTEX_WAIT && (wait.expected == kContendedMutex || has_waiters_bit)) ||
         (wait.command == FUTEX_WAIT_BITSET && has_waiters_bit && !wait.is_private);
}

std::vector<Deadlock> FindDeadlocks(std::span<const TaskId> threads) {
  const std::vector<MutexWaiter> waiters = ReadMutexWaiters(threads);
  std::vector<Deadlock> deadlocks;
  // Each waiter has one holder, so a walk ends, closes a cycle, or joins an earlier walk.
  std::vector<size_t> walk_of(waiters.size(), kNoWaiter);
  std::vector<std::optional<size_t>> deadlock_of_walk(waiters.size());
  for (size_t walk = 0; walk < waiters.size(); ++walk) {
    size_t at = walk, length = 0;
    for (; at != kNoWaiter && walk_of[at] == kNoWaiter; at = waiters[at].holder, ++length) walk_of[at] = walk;
    if (at == kNoWaiter) continue;
    if (walk_of[at] == walk) {
      deadlock_of_walk[walk] = deadlocks.size();
      std::vector<Deadlock::Member>& cycle = deadlocks.emplace_back().cycle;
      for (size_t member = at; cycle.empty() || member != at; member = waiters[member].holder)
        cycle.push_back(waiters[member].member);
      const auto by_tid = [](const auto& a, const auto& b) { return a.task.tid < b.task.tid; };
      std::rotate(cycle.begin(), std::min_element(cycle.begin(), cycle.end(), by_tid), cycle.end());
      length -= cycle.size();
    }
    const std::optional<size_t> reached = deadlock_of_walk[walk] = deadlock_of_walk[walk_of[at]];
    if (reached) deadlocks[*reached].queued += length;
  }
  std::sort(deadlocks.begin(), deadlocks.end(),
            [](const Deadlock& a, const Deadlock& b) { return a.cycle[0].task.tid < b.cycle[0].task.tid; });
  return deadlocks;
}

std::vector<Note> DeadlockNotes(std::span<const TaskId> threads) {
  std::vector<Note> notes;
  const std::vector<Deadlock> deadlocks = FindDeadlocks(threads);
  for (const Deadlock& deadlock :
       std::span(deadlocks).first(std::min(deadlocks.size(), kMostDeadlockNotes))) {
    notes.emplace_back(DeadlockText(deadlock), Note::kWholeProfile,
                       fmt::format("deadlock {}", deadlock.cycle[0].task.tid));
  }
  if (const size_t unnamed = deadlocks.size() - notes.size(); unnamed != 0)
    notes.emplace_back(Quantity(unnamed, "more deadlock"), Note::kWholeProfile, "more deadlocks");
  return notes;
}

}  // namespace ptop
