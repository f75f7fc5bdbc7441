#include "collector/measure/stall_watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/clock.h"
#include "base/plural.h"
#include "collector/proc/deadlocks.h"
#include "collector/proc/process_stat.h"

namespace ptop {
namespace {

constexpr uint64_t kShortestStallNanos = kNanosPerSecond;
constexpr uint64_t kLeastLookPauseNanos = 400 * kNanosPerMilli;
constexpr uint64_t kSilentNanos = 200 * kNanosPerMilli;
// A wait this long may be a stall, and over, by the next look.
constexpr uint64_t kWorthAStackNanos = 400 * kNanosPerMilli;
// A thread is busy after a burst of this much CPU time, or with a steady twentieth of a CPU.
constexpr double kBusyCpuNanos = 100.0 * kNanosPerMilli;
constexpr double kBusyFadeNanos = 2.0 * kNanosPerSecond;
constexpr uint64_t kRecentlyBusyNanos = 5 * kNanosPerSecond;
constexpr double kUntimedSampleNanos = 20.0 * kNanosPerMilli;
// A thread that has run out of work looks like a stall, and must not mark the timeline for ever.
constexpr uint64_t kLongestRestNanosKept = 60 * kNanosPerSecond;
constexpr uint32_t kLooksForEachStateRead = 4;
constexpr size_t kStallsForEachCpu = 16;
constexpr size_t kLeastStallLimit = 64;

}  // namespace

void StallWatch::OnSample(const SampleRecord& sample) {
  if (sample.event != 0 || sample.tid <= 0) return ForwardingSink::OnSample(sample);
  Thread& thread = threads_[sample.tid];
  thread.task = {sample.pid, sample.tid};
  thread.cgroup_id = sample.cgroup_id;
  thread.sample_gap = Growth(std::exchange(thread.sampled_at, sample.time), sample.time);
  thread.recent_cpu_nanos =
      thread.recent_cpu_nanos * std::exp(-static_cast<double>(thread.sample_gap) / kBusyFadeNanos) +
      (settings_.periods_are_time ? static_cast<double>(sample.period) : kUntimedSampleNanos);
  if (thread.recent_cpu_nanos >= kBusyCpuNanos) thread.busy_at = sample.time;
  if (thread.stall && sample.time <= thread.stall->found_at) {
    // The sample was still on its way at the look.
    thread.stall->since = std::max(thread.stall->since, sample.time);
  } else if (thread.stall && thread.stall->state == ThreadState::kBlocked) {
    End(thread, LengthAt(*thread.stall, sample.time), sample.time);
  }
  // /proc has no stack of a runnable thread. One sample between two looks is cheap to keep.
  if (thread.recent_cpu_nanos >= kBusyCpuNanos && std::exchange(thread.wants_sample, false))
    thread.sample = Hold(thread, sample, {.state = ThreadState::kRunnable}, sample.time);
  ForwardingSink::OnSample(sample);
}

// Its stack must be named while the old program's mappings are known.
void StallWatch::OnComm(const CommRecord& comm) {
  if (comm.exec) Forget(comm.tid, comm.time);
  ForwardingSink::OnComm(comm);
}

void StallWatch::OnExit(const TaskRecord& task) {
  Forget(task.tid, task.time);
  ForwardingSink::OnExit(task);
}

void StallWatch::Forget(int tid, uint64_t now) {
  const auto found = threads_.find(tid);
  if (found == threads_.end()) return;
  if (const std::optional<Stall>& stall = found->second.stall) End(found->second, LengthAt(*stall, now), now);
  threads_.erase(found);
}

void StallWatch::Look(uint64_t now) {
  if (now < looked_at_ + kLeastLookPauseNanos) return;
  looked_at_ = now;
  stalls_ = std::ranges::count_if(threads_, [](const auto& entry) { return entry.second.stall.has_value(); });
  const size_t unwatched_before = std::exchange(unwatched_, 0);
  absl::erase_if(threads_, [&](auto& entry) { return !LookAt(entry.second, now); });
  unwatched_ = std::max(unwatched_, unwatched_before);
}

bool StallWatch::LookAt(Thread& thread, uint64_t now) {
  thread.wants_sample = true;
  const bool was_followed = thread.stall.has_value();
  if (thread.stall && !Follow(thread, *thread.stall, now)) return false;
  if (thread.stall) return true;
  const uint64_t silence = Growth(thread.sampled_at, now);
  // One wait may lead straight into the next, as when a blocked thread is woken and then starved.
  if (silence >= kRecentlyBusyNanos && !was_followed) return false;
  if (silence < kSilentNanos || (Growth(thread.busy_at, now) >= kRecentlyBusyNanos && !was_followed))
    return true;
  if (stalls_ >= std::max(kLeastStallLimit, kStallsForEachCpu * settings_.cpus) && !was_followed) {
    ++unwatched_;
    return true;
  }
  const std::optional<SchedTimes> times = probe_.Times(thread.task.tid);
  if (!times) return false;
  Begin(thread, *times, now);
  if (thread.stall && silence >= kRecentlyBusyNanos && thread.stall->state == ThreadState::kBlocked)
    return false;
  stalls_ += !was_followed;
  return !thread.stall || TakeStack(thread, *thread.stall, now);
}

void StallWatch::Begin(Thread& thread, const SchedTimes& times, uint64_t now) {
  const char state = probe_.State(thread.task.tid);
  const uint64_t looked_at = std::exchange(thread.looked_at, now);
  // Without the kernel's statistics, a runnable thread cannot be told from a running one.
  if (state == 'Z' || state == 'X' || (state == 'R' && times.running_nanos == 0)) return;
  // It began after the last sign of life: the next sample would have come, or the next look.
  const uint64_t alive_at = std::max(looked_at, thread.sampled_at);
  const uint64_t doubt =
      looked_at > thread.sampled_at ? now - looked_at : std::min(thread.sample_gap, kLeastLookPauseNanos);
  const bool is_runnable = state == 'R';
  thread.stall.emplace(Stall{.state = is_runnable ? ThreadState::kRunnable : ThreadState::kBlocked,
                             .since = is_runnable ? now : alive_at + std::min(doubt, now - alive_at) / 2,
                             .found_at = now,
                             .confirmed_at = now,
                             .first = times,
                             .latest = times,
                             .is_never_rest = is_runnable || state == 'D'});
}

bool StallWatch::Follow(Thread& thread, Stall& stall, uint64_t now) {
  const std::optional<SchedTimes> times = probe_.Times(thread.task.tid);
  if (times && GoesOn(thread, stall, *times, now)) {
    thread.looked_at = stall.confirmed_at = now;
    stall.latest = *times;
    if (stall.is_never_rest || now - stall.since < kLongestRestNanosKept)
      return TakeStack(thread, stall, now);
    End(thread, LengthAt(stall, now), now);
    return false;
  }
  const SchedTimes last = times.value_or(stall.latest);
  if (stall.state == ThreadState::kRunnable) {
    End(thread,
        std::max(LengthAt(stall, stall.confirmed_at),
                 Growth(stall.first.runnable_nanos, last.runnable_nanos)),
        now);
  } else {
    // It ended between the looks, and before the time that the thread has since been awake.
    const uint64_t awake = Growth(stall.latest.running_nanos + stall.latest.runnable_nanos,
                                  last.running_nanos + last.runnable_nanos);
    End(thread, LengthAt(stall, stall.confirmed_at + Growth(stall.confirmed_at + awake, now) / 2), now);
  }
  return times.has_value();
}

bool StallWatch::GoesOn(const Thread& thread, Stall& stall, const SchedTimes& times, uint64_t now) {
  const bool has_run = times.turns != stall.latest.turns;
  if (stall.state == ThreadState::kBlocked) {
    // Only its state tells that it was woken and has had no CPU since, and that costs more to read.
    return !has_run && (++stall.looks % kLooksForEachStateRead != 0 || probe_.State(thread.task.tid) != 'R');
  }
  const uint64_t step = now - stall.confirmed_at;
  if (Growth(stall.latest.running_nanos, times.running_nanos) > step / 10) return false;
  // A starved thread still gets a crumb of time now and then.
  const bool has_waited = has_run ? Growth(stall.latest.runnable_nanos, times.runnable_nanos) >= step / 4
                                  : thread.sampled_at <= stall.confirmed_at;
  return has_waited && probe_.State(thread.task.tid) == 'R';
}

bool StallWatch::TakeStack(Thread& thread, Stall& stall, uint64_t now) {
  if (stall.state != ThreadState::kBlocked || stall.stack || LengthAt(stall, now) < kWorthAStackNanos)
    return true;
  std::optional<BlockedStack> taken = probe_.Stack(thread.task);
  if (!taken) {
    if (!probe_.MayReadStack(thread.task.tid)) return true;
    // Either it has woken, or it is the kernel's own, which sleeps until there is work.
    const bool has_woken = probe_.Times(thread.task.tid).value_or(SchedTimes()).turns != stall.latest.turns ||
                           probe_.State(thread.task.tid) == 'R';
    return has_woken;
  }
  if (taken->sample.record().blocked_turn != stall.latest.turns) return true;
  stall.may_deadlock = MayWaitForMutex(taken->call);
  stall.is_never_rest |= stall.may_deadlock;
  stall.stack = Hold(thread, taken->sample.record(),
                     {.state = ThreadState::kBlocked, .lock = {taken->call.FutexAddress().value_or(0)}}, now);
  return true;
}

std::shared_ptr<HeldStack> StallWatch::Hold(const Thread& thread, SampleRecord sample,
                                            const SampledWait& wait, uint64_t now) {
  sample.event = settings_.stall_event;
  sample.cgroup_id = thread.cgroup_id;
  return HoldStack(sink_, std::move(sample), wait, now);
}

uint64_t StallWatch::LengthAt(const Stall& stall, uint64_t time) {
  return Growth(stall.since + Growth(stall.first.running_nanos, stall.latest.running_nanos), time);
}

void StallWatch::Credit(const Thread& thread, Stall& stall, uint64_t length, uint64_t now) {
  if (length < kShortestStallNanos || length <= stall.credited_nanos) return;
  const SampledWait wait{
      .state = stall.state, .count = stall.credited_nanos == 0, .nanos = length, .waker = kWakerNotSampled};
  std::shared_ptr<HeldStack> stack = stall.state == ThreadState::kBlocked ? stall.stack : thread.sample;
  if (!stack) stack = Hold(thread, LabelledSample(thread.task, kStackNotRead), wait, now);
  sink_.Credit({.pid = thread.task.pid,
                .tid = thread.task.tid,
                .end = now,
                .nanos = length - std::exchange(stall.credited_nanos, length),
                .wait = wait,
                .stack = std::move(stack),
                .event = settings_.stall_event});
}

void StallWatch::End(Thread& thread, uint64_t length, uint64_t now) {
  if (thread.stall) Credit(thread, *thread.stall, length, now);
  thread.stall.reset();
}

std::vector<Note> StallWatch::Settle(uint64_t now, bool last) {
  if (last) looked_at_ = 0;
  Look(now);
  std::vector<TaskId> at_mutexes;
  for (auto& [tid, thread] : threads_) {
    if (!thread.stall) continue;
    Credit(thread, *thread.stall, LengthAt(*thread.stall, thread.stall->confirmed_at), now);
    if (thread.stall->may_deadlock) at_mutexes.push_back(thread.task);
  }
  if (last) threads_.clear();
  std::vector<Note> notes = DeadlockNotes(at_mutexes);
  if (const size_t unwatched = std::exchange(unwatched_, 0); unwatched != 0) {
    notes.emplace_back(fmt::format("so many threads fell silent at once that stalls of {} may be missing",
                                   Quantity(unwatched, "thread")),
                       Note::kUnmeasured, "unwatched stalls");
  }
  return notes;
}

}  // namespace ptop
