#include "collector/measure/wait_poller.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "collector/proc/deadlocks.h"
#include "collector/proc/kernel_files.h"
#include "collector/proc/proc_files.h"
#include "collector/proc/process_stat.h"
#include "collector/proc/task_status.h"
#include "hists/stacks/tally.h"

namespace ptop {
namespace {

// A long wait is looked at less often, which can misplace at most this part of it.
constexpr uint64_t kLooksInAWait = 32;
constexpr uint64_t kLongestLookPauseNanos = 500 * kNanosPerMilli;
// A running thread's CPU time grows more often than this.
constexpr uint64_t kStarvedNanos = 100 * kNanosPerMilli;
constexpr std::string_view kAwakeLabel = "[not blocked]";

}  // namespace

void WaitPoller::Follow(std::span<const TaskId> tasks, uint64_t now) {
  absl::flat_hash_set<int> pids;
  for (const TaskId task : tasks) {
    pids.insert(task.pid);
    if (!threads_.contains(task.tid)) {
      const std::optional<SchedTimes> times = ReadSchedTimes(task.tid);
      if (!times || !IsThreadAlive(task.tid)) continue;
      threads_.emplace(task.tid, Thread{.task = task,
                                        .has_run = true,
                                        .since = now,
                                        .looked_at = now,
                                        .moved_at = now,
                                        .first = *times,
                                        .latest = *times});
    }
    Thread& thread = threads_[task.tid];
    thread.is_listed = true;
    if (!std::exchange(thread.has_run, false)) continue;
    thread.may_read_stack = MayReadBlockingCall(task.tid);
    if (std::string name = ReadTaskName(task.tid).value_or(thread.name); name != thread.name)
      sink_.OnComm({task.pid, task.tid, now, thread.name = std::move(name)});
  }
  absl::erase_if(threads_, [&](auto& entry) {
    Thread& thread = entry.second;
    if (std::exchange(thread.is_listed, false)) return false;
    Drop(thread, now);
    return true;
  });
  processes_.KeepOnly(pids);
}

void WaitPoller::Look(uint64_t now) {
  absl::erase_if(threads_, [&](auto& entry) {
    Thread& thread = entry.second;
    const uint64_t pause = thread.wait ? (thread.looked_at - thread.wait->found_at) / kLooksInAWait : 0;
    return now >= thread.looked_at + std::min(pause, kLongestLookPauseNanos) && !LookAt(thread, now);
  });
}

bool WaitPoller::LookAt(Thread& thread, uint64_t now) {
  const int tid = thread.task.tid;
  const std::optional<SchedTimes> times = ReadSchedTimes(tid);
  const std::optional<BlockingCall> call = thread.may_read_stack ? ReadBlockingCall(tid) : std::nullopt;
  const bool has_run =
      times && (times->turns != thread.latest.turns || times->running_nanos != thread.latest.running_nanos);
  // The state costs more to read, and is in doubt only for these.
  const bool needs_state = !call && (!thread.may_read_stack || !has_run);
  const char state = needs_state ? ReadTaskStatus(tid).value_or(TaskStatus{.state = 'X'}).state
                     : call      ? 'S'
                                 : 'R';
  if (times) thread.latest = *times;
  if (!times || state == 'X' || state == 'Z') {
    Drop(thread, now);
    return false;
  }
  thread.has_run |= has_run;
  thread.looked_at = now;
  if (has_run || state != 'R') thread.moved_at = now;
  if (has_run || state == 'R') EndWait(thread, now);
  // The kernel counts a wait for a CPU only at its end.
  const uint64_t starved = now - thread.moved_at >= kStarvedNanos ? now - thread.moved_at : 0;
  thread.runnable_nanos =
      std::max(thread.runnable_nanos, Growth(thread.first.runnable_nanos, times->runnable_nanos) + starved);
  if (state == 'R') return true;

  // While it is blocked, the kernel's counts are up to date.
  const uint64_t awake = Growth(thread.first.running_nanos, times->running_nanos) + thread.runnable_nanos;
  const uint64_t more = Growth(thread.since + awake + thread.blocked_nanos, now);
  thread.blocked_nanos += more;
  (thread.wait ? *thread.wait : BeginWait(thread, call, now)).pending_nanos += more;
  return true;
}

WaitPoller::PolledWait& WaitPoller::BeginWait(Thread& thread, const std::optional<BlockingCall>& call,
                                              uint64_t now) {
  const std::optional<BlockedStack> taken = call ? stacks_.Take(thread.task) : std::nullopt;
  std::string label(kStackNotRead);
  if (call) {
    processes_.CatchUp(thread.task, now);
  } else if (const auto function = ReadKernelText(fmt::format("/proc/{}/wchan", thread.task.tid));
             function && function->size() > 1) {
    // The kernel names this function even to those who may not read the stack.
    label = fmt::format("[waiting in {}]", *function);
  }
  SampleRecord sample = LabelledSample(thread.task, label);
  // Enough for the call itself, if the wait was over before its callers had been read.
  if (call) sample.ip = {call->pc};
  if (taken && taken->sample.record().blocked_turn == thread.latest.turns) sample = taken->sample.record();
  const SampledWait wait{.state = ThreadState::kBlocked,
                         .lock = {call ? call->FutexAddress().value_or(0) : 0}};
  return thread.wait.emplace(
      PolledWait{now, call && MayWaitForMutex(*call), HoldStack(sink_, sample, wait, now)});
}

void WaitPoller::EndWait(Thread& thread, uint64_t now) {
  if (thread.wait) PassWait(thread, *thread.wait, kWakerNotSampled, now);
  thread.wait.reset();
}

void WaitPoller::PassWait(const Thread& thread, PolledWait& wait, std::string_view waker, uint64_t now) {
  const uint64_t nanos = std::exchange(wait.pending_nanos, 0);
  const bool is_first = wait.passed_nanos == 0;
  wait.passed_nanos += nanos;
  if (!thread.may_read_stack) forbidden_nanos_ += nanos;
  Pass(thread, wait.stack,
       {.state = ThreadState::kBlocked, .count = is_first, .nanos = wait.passed_nanos, .waker = waker}, nanos,
       now);
}

void WaitPoller::PassAwakeTime(Thread& thread, uint64_t now) {
  const auto pass = [&](ThreadState state, uint64_t total, uint64_t& passed) {
    if (only_blocked_ || total <= passed) return;
    const SampledWait wait{.state = state};
    Pass(thread, HoldStack(sink_, LabelledSample(thread.task, kAwakeLabel), wait, now), wait,
         total - std::exchange(passed, total), now);
  };
  pass(ThreadState::kRunning, Growth(thread.first.running_nanos, thread.latest.running_nanos),
       thread.passed_running_nanos);
  pass(ThreadState::kRunnable, thread.runnable_nanos, thread.passed_runnable_nanos);
}

void WaitPoller::Pass(const Thread& thread, const std::shared_ptr<HeldStack>& stack, const SampledWait& wait,
                      uint64_t nanos, uint64_t now) {
  total_nanos_ += nanos;
  if (nanos != 0) sink_.Credit({thread.task.pid, thread.task.tid, now, nanos, wait, stack});
}

void WaitPoller::Drop(Thread& thread, uint64_t now) {
  EndWait(thread, now);
  PassAwakeTime(thread, now);
  sink_.OnExit({.pid = thread.task.pid, .tid = thread.task.tid, .time = now});
}

std::vector<Note> WaitPoller::Settle(uint64_t now) {
  std::vector<TaskId> at_mutexes;
  absl::erase_if(threads_, [&](auto& entry) {
    Thread& thread = entry.second;
    if (!LookAt(thread, now)) return true;
    PassAwakeTime(thread, now);
    if (!thread.wait) return false;
    PassWait(thread, *thread.wait, kStillWaiting, now);
    if (thread.wait->may_deadlock) at_mutexes.push_back(thread.task);
    return false;
  });
  std::vector<Note> notes = DeadlockNotes(at_mutexes);
  if (forbidden_nanos_ != 0) notes.push_back(ForbiddenStacksNote(PercentOf(forbidden_nanos_, total_nanos_)));
  return notes;
}

}  // namespace ptop
