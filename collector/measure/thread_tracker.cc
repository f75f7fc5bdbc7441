#include "collector/measure/thread_tracker.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"

namespace ptop {
namespace {

// Per-CPU events see a thread for a while after its exit record.
constexpr uint64_t kLongestExitNanos = 5 * kNanosPerSecond;
// At a refresh, a wait that is younger than this is left until it ends, and its waker is known.
constexpr uint64_t kShortestOpenWaitNanos = 100 * kNanosPerMilli;
constexpr uint64_t kStarvedWakeNanos = 10'000;
constexpr uint64_t kStarvedPercent = 5;
constexpr uint64_t kMostUnsampledTicks = 50;

bool IsGoodStack(const std::shared_ptr<HeldStack>& stack) { return stack && !stack->is_poor; }

}  // namespace

ThreadTracker::Thread* ThreadTracker::Find(int tid) const {
  const auto found = threads_.find(tid);
  return found != threads_.end() ? found->second.get() : nullptr;
}

ThreadTracker::Thread& ThreadTracker::Add(TaskId task, State state, uint64_t time,
                                          std::optional<SchedTimes> kernel) {
  ++arrivals_;
  if (closed_at_ == 0) closed_at_ = time;
  if (Thread* const namesake = Find(task.tid)) Retire(*namesake, time);
  return *(threads_[task.tid] = std::make_shared<Thread>(task, state, time, kernel));
}

void ThreadTracker::Activate(Thread& thread) {
  if (!std::exchange(thread.is_active, true)) active_.push_back(thread.shared_from_this());
}

void ThreadTracker::ListAsStackless(Thread& thread) {
  if (!std::exchange(thread.is_stackless, true)) stackless_.push_back(thread.shared_from_this());
}

void ThreadTracker::Begin(TaskId task, uint64_t time) {
  if (Knows(task.tid)) return;
  Thread& thread = Add(task, State::kBlocked, time, probe_.TimesOf(task.tid));
  thread.is_assumed = true;
  ListAsStackless(thread);
}

void ThreadTracker::Follow(TaskId task, uint64_t time, bool on_cpu) {
  Thread* thread = Find(task.tid);
  if (thread == nullptr) thread = &Add(task, State::kUnborn, time, probe_.TimesOf(task.tid));
  if (thread->state != State::kUnborn && !(thread->is_assumed && on_cpu)) return;
  thread->state = on_cpu ? State::kRunning : State::kPreempted;
  thread->is_assumed = false;
  Activate(*thread);
}

bool ThreadTracker::OnSwitch(const SwitchRecord& change, uint32_t cpu) {
  Thread* const found = Find(change.tid);
  if (found == nullptr || found->state == State::kUnborn) return false;
  Thread& thread = *found;
  const bool was_assumed = std::exchange(thread.is_assumed, false);
  if (thread.state == State::kExited) return true;
  const uint64_t time = std::max(change.time, thread.entered);
  if (!thread.is_active) Activate(thread);
  thread.doubts = 0;
  if (!change.out) {
    if (thread.state == State::kRunning) return true;
    if (time - thread.since > kNanosPerMilli) thread.cpu = cpu;
    EnterAbsence(thread, time, /*goes_on=*/false);
    thread.state = State::kRunning;
    thread.since = time;
    return true;
  }
  // Unless it was running, this is the same switch again, or the record before it was lost.
  if (thread.state == State::kRunning || was_assumed) {
    thread.ledger.AddRunning(time - thread.entered);
    if (!thread.stack) thread.run_before = time - thread.since;
    thread.since = thread.entered = time;
    thread.was_read = false;
  }
  thread.state = change.preempted ? State::kPreempted : State::kBlocked;
  if (!thread.stack && !change.preempted) {
    last_stackless_ = time;
    if (!thread.is_stackless) ListAsStackless(thread);
  }
  return true;
}

void ThreadTracker::EnterAbsence(Thread& thread, uint64_t end, bool goes_on) {
  if (thread.late && (thread.late->until <= end || goes_on)) {
    if (!IsGoodStack(thread.stack) && thread.late->from >= thread.since &&
        (!thread.stack || IsGoodStack(thread.late->stack)))
      thread.stack = std::move(thread.late->stack);
    thread.late.reset();
  }
  const uint64_t woken = thread.state == State::kBlocked ? end
                         : thread.state == State::kWoken ? std::clamp(thread.woken, thread.since, end)
                                                         : thread.since;
  const uint64_t entered = std::exchange(thread.entered, end);
  thread.ledger.Add({.end = end,
                     .blocked = woken - std::min(woken, entered),
                     .runnable = end - std::max(woken, entered),
                     .earlier_blocked = std::min(woken, entered) - thread.since,
                     .earlier_runnable = entered - std::min(woken, entered),
                     .run_before = thread.run_before,
                     .preempted = thread.state == State::kPreempted,
                     .wake_is_known = thread.state != State::kBlocked,
                     .goes_on = goes_on,
                     .stack = goes_on ? thread.stack : std::move(thread.stack),
                     .waker = goes_on ? thread.waker : std::move(thread.waker)});
  if (!goes_on) thread.turns = 0;
}

// Whether the child is the target's shows with its first switch.
void ThreadTracker::OnFork(TaskId child, uint64_t time) {
  const Thread* const known = Find(child.tid);
  if (known != nullptr && known->is_assumed) Retire(*Find(child.tid), known->entered);
  Add(child, State::kUnborn, time, SchedTimes());
}

// A thread that calls exec takes over the number of its leader, which has exited by then.
void ThreadTracker::OnExec(TaskId task, uint64_t time) {
  const Thread* const leader = Find(task.tid);
  if (leader == nullptr || leader->state != State::kExited) return;
  for (const auto& [tid, thread] : threads_) {
    if (thread->task.pid == task.pid) Retire(*thread, time);
  }
  Restart(task, time);
}

// The kernel's figures for this moment are not to be had, so they count from the first closing.
void ThreadTracker::Restart(TaskId task, uint64_t time) {
  Activate(Add(task, State::kRunning, time, std::nullopt));
}

void ThreadTracker::OnExit(int tid, uint64_t time) {
  if (Thread* const thread = Find(tid)) Retire(*thread, time);
}

void ThreadTracker::Retire(Thread& thread, uint64_t time) {
  if (thread.state == State::kExited) return;
  if (thread.state == State::kRunning) thread.ledger.AddRunning(time - std::min(time, thread.entered));
  if (thread.state != State::kUnborn) Activate(thread);
  thread.state = State::kExited;
  thread.is_assumed = false;
  thread.since = time;
  thread.stack.reset();
  exited_.emplace_back(time, thread.task.tid);
}

// Any of them may be in another wait by now.
void ThreadTracker::OnLost() {
  for (const auto& [tid, thread] : threads_) {
    if (thread->state != State::kBlocked || thread->turns != 0) continue;
    thread->stack.reset();
    thread->late.reset();
    thread->was_read = false;
    ListAsStackless(*thread);
  }
}

void ThreadTracker::OnSwitchStack(TaskId task, uint64_t time, std::shared_ptr<HeldStack> stack) {
  Follow(task, time, /*on_cpu=*/true);
  Thread& thread = *Find(task.tid);
  if (thread.state != State::kRunning) return;
  thread.stack = std::move(stack);
  // Taking the stack must not count, or the waits that have one would seem unlike the rest.
  thread.run_before = time - std::min(time, thread.since);
}

void ThreadTracker::OnTick(TaskId task, uint64_t time, std::shared_ptr<HeldStack> stack) {
  Follow(task, time, /*on_cpu=*/true);
  if (Thread& thread = *Find(task.tid); thread.state == State::kRunning)
    thread.ledger.AddTick(std::move(stack), time);
}

bool ThreadTracker::OnWake(int tid, uint64_t time, std::shared_ptr<HeldWaker> waker) {
  Thread* const thread = Find(tid);
  if (thread == nullptr) return false;
  if (thread->state == State::kBlocked) {
    thread->state = State::kWoken;
    thread->woken = time;
    thread->is_assumed = false;
  } else if (thread->state != State::kWoken || thread->waker) {
    return false;
  }
  thread->waker = std::move(waker);
  return true;
}

std::vector<std::pair<uint64_t, int>> ThreadTracker::Stackless() {
  std::vector<std::pair<uint64_t, int>> waits;
  std::erase_if(stackless_, [&](const std::shared_ptr<Thread>& thread) {
    thread->is_stackless =
        thread->state == State::kBlocked && !IsGoodStack(thread->stack) && !thread->was_read;
    if (thread->is_stackless) waits.emplace_back(thread->since, thread->task.tid);
    return !thread->is_stackless;
  });
  std::ranges::sort(waits);
  return waits;
}

bool ThreadTracker::TakeStackLate(int tid) {
  using Kind = TrackerProbe::Sighting::Kind;
  Thread& thread = *Find(tid);
  thread.late = probe_.Look(thread.task, /*insist=*/thread.is_assumed);
  thread.was_read = true;
  // One that is not blocked stays assumed: its first record will say what it was.
  if (thread.is_assumed && thread.late->kind == Kind::kGone) Retire(thread, thread.since);
  return thread.late->stack != nullptr;
}

std::optional<uint64_t> ThreadTracker::StartOfWait(int tid) const {
  const Thread* const thread = Find(tid);
  return thread != nullptr && thread->state == State::kBlocked ? std::optional(thread->since) : std::nullopt;
}

std::vector<TaskId> ThreadTracker::BlockedSince(uint64_t time) const {
  std::vector<TaskId> tasks;
  for (const auto& [tid, thread] : threads_) {
    if (thread->state == State::kBlocked && (thread->since <= time || thread->is_assumed))
      tasks.push_back(thread->task);
  }
  return tasks;
}

std::vector<ThreadTracker::ThreadRate> ThreadTracker::Rates() const {
  std::vector<ThreadRate> rates;
  for (const auto& [tid, thread] : threads_) {
    if (thread->state != State::kExited)
      rates.push_back({tid, thread->is_active ? thread->sleeps_per_second : 0});
  }
  return rates;
}

// A thread may have left the target's cgroup, or its records may have been lost. But the record of its
// wake-up may also be on its way, so it gets a second chance.
bool ThreadTracker::StillWaits(Thread& thread) {
  const std::optional<SchedTimes> times = probe_.TimesOf(thread.task.tid);
  if (times && (thread.turns == 0 || thread.turns == times->turns)) {
    thread.turns = times->turns;
    return true;
  }
  if (++thread.doubts > 1) Retire(thread, thread.entered);
  return false;
}

void ThreadTracker::EnterOpenWait(Thread& thread, uint64_t now, bool final) {
  using Kind = TrackerProbe::Sighting::Kind;
  if (thread.state == State::kUnborn || thread.state == State::kRunning || thread.state == State::kExited)
    return;
  const bool is_young = !thread.is_assumed && thread.since + kShortestOpenWaitNanos > now;
  if (thread.entered >= now || (is_young && !final)) return;
  // At the end no more records come, so /proc may rightly have moved on.
  const bool still_waits = StillWaits(thread);
  if (!still_waits && !final) return;
  const bool has_late = thread.late && thread.late->stack && thread.late->from >= thread.since;
  if (thread.state == State::kBlocked && !thread.stack && !has_late) {
    TrackerProbe::Sighting sighting = probe_.Look(thread.task, /*insist=*/true);
    if (sighting.kind == Kind::kBlocked) {
      if (still_waits && !is_young) thread.stack = std::move(sighting.stack);
    } else if (thread.is_assumed) {
      // With no record since ptop came, it has been on a CPU all along, or waiting for one.
      thread.state = tick_nanos_ != 0 ? State::kPreempted : State::kRunning;
      if (thread.state == State::kRunning) return;
    } else if (!final) {
      return;
    }
  }
  if (thread.state == State::kExited) return;
  EnterAbsence(thread, now, /*goes_on=*/true);
  Activate(thread);
}

// Of threads that live for less than a tick, the clock finds some. Those stand for the others.
void ThreadTracker::ShareUnsampledRunning(std::span<TimeCredit> credits) {
  uint64_t& unsampled = unsampled_running_.nanos;
  for (TimeCredit& credit : credits) {
    if (credit.wait.state != ThreadState::kRunning) continue;
    if (credit.stack) {
      const uint64_t added = std::min(unsampled, 2 * tick_nanos_ - std::min(2 * tick_nanos_, credit.nanos));
      credit.nanos += added;
      unsampled -= added;
    } else if (unsampled + credit.nanos <= kMostUnsampledTicks * tick_nanos_) {
      credit.nanos += unsampled;
      unsampled_running_ = credit;
      credit.nanos = 0;
    }
  }
}

void ThreadTracker::CloseLedger(Thread& thread, ThreadLedger::Closing closing, Survey& survey,
                                std::vector<TimeCredit>& credits) {
  const uint64_t length = closing.now - std::min(closing.now, closed_at_) + 1;
  const ThreadLedger::Activity activity = thread.ledger.activity();
  if (thread.state == State::kRunning && !closing.kernel && ++thread.doubts > 1)
    Retire(thread, thread.entered);
  if (thread.state == State::kRunning && closing.now > thread.entered)
    thread.ledger.AddRunning(closing.now - std::exchange(thread.entered, closing.now));
  const bool has_exited = thread.state == State::kExited;
  if (has_exited) closing.now = thread.since;
  closing.final |= has_exited;
  const size_t first = credits.size();
  const ThreadLedger::Outcome outcome = thread.ledger.Close(closing, credits);
  const auto is_tick = [](const TimeCredit& credit) { return credit.wait.state == ThreadState::kRunning; };
  if (const std::span own = std::span(credits).subspan(first);
      has_exited && std::ranges::count_if(own, is_tick) == 1 &&
      std::ranges::find_if(own, is_tick)->nanos < 2 * tick_nanos_) {
    ShareUnsampledRunning(own);
  }
  total_nanos_ += outcome.nanos;
  estimated_nanos_ += outcome.estimated_nanos;
  const double rate = static_cast<double>(activity.sleeps) * kNanosPerSecond / static_cast<double>(length);
  // It falls slowly, so that a thread that works in bursts keeps its place.
  thread.sleeps_per_second = std::max(rate, thread.sleeps_per_second / 2);
  survey.sleeps += activity.sleeps;
  survey.findable_nanos += activity.findable_nanos;
  survey.starved |= activity.long_runnable_nanos * 100 > kStarvedPercent * length ||
                    (outcome.wake_delay_nanos * 100 > kStarvedPercent * length &&
                     outcome.wake_delay_nanos > kStarvedWakeNanos * activity.sleeps);
  thread.is_active = !closing.final && (thread.state == State::kRunning || thread.sleeps_per_second >= 100 ||
                                        !thread.ledger.settled());
}

ThreadTracker::Survey ThreadTracker::Close(uint64_t now, Closing closing, std::vector<TimeCredit>& credits) {
  const bool final = closing == Closing::kFinal;
  for (const auto& [tid, thread] : threads_) {
    if (thread->state == State::kBlocked && !thread->was_read && !IsGoodStack(thread->stack))
      ListAsStackless(*thread);
    if (closing != Closing::kRoutine) EnterOpenWait(*thread, now, final);
  }
  // The kernel's figures move on meanwhile, so they are read first.
  std::vector<std::optional<SchedTimes>> kernel;
  std::vector<CpuQuotas::Waiter> waiters;
  for (const std::shared_ptr<Thread>& thread : active_) {
    kernel.push_back(Find(thread->task.tid) == thread.get() ? probe_.TimesOf(thread->task.tid)
                                                            : std::nullopt);
    waiters.push_back({thread->task, thread->cpu, thread->ledger.activity().long_runnable_nanos != 0});
  }
  const std::vector<uint64_t> throttled = probe_.Throttled(waiters, now);
  Survey survey;
  for (size_t i = 0; i < active_.size(); ++i)
    CloseLedger(*active_[i], {now, kernel[i], throttled[i], final}, survey, credits);
  std::erase_if(active_, [](const std::shared_ptr<Thread>& thread) { return !thread->is_active; });
  // The resolver soon forgets a thread that has exited.
  if (final || unsampled_running_.end + kNanosPerSecond < now)
    credits.push_back(std::exchange(unsampled_running_, {}));
  std::erase_if(credits, [](const TimeCredit& credit) { return credit.nanos == 0; });
  closed_at_ = now;

  for (; !exited_.empty() && exited_.front().first + kLongestExitNanos < now; exited_.pop_front()) {
    const Thread* const thread = Find(exited_.front().second);
    if (thread != nullptr && thread->state == State::kExited) threads_.erase(exited_.front().second);
  }
  if (final) {
    threads_.clear();
    stackless_.clear();
    closed_at_ = 0;
  }
  return survey;
}

double ThreadTracker::EstimatedPercent() const {
  return total_nanos_ == 0
             ? 0
             : 100.0 * static_cast<double>(estimated_nanos_) / static_cast<double>(total_nanos_);
}

}  // namespace ptop
