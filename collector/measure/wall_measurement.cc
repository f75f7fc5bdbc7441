#include "collector/measure/wall_measurement.h"

#include <unistd.h>

#include <algorithm>
#include <random>
#include <utility>

#include "base/clock.h"
#include "base/token_bucket.h"
#include "collector/measure/blocked_stacks.h"
#include "collector/measure/stack_handover.h"
#include "collector/measure/thread_tracker.h"
#include "collector/measure/wake_watch.h"
#include "collector/proc/deadlocks.h"
#include "collector/proc/sample_clock.h"
#include "collector/proc/task_status.h"

namespace ptop {
namespace {

constexpr uint64_t kSwitchStacksPerSecond = 3000;
// Without -g, a stack need only lead out of the C library.
constexpr uint32_t kLeafOnlyStackBytes = 2048;
constexpr uint64_t kManySleepsPerSecond = 20'000;

constexpr uint64_t kShortestClosingNanos = 100 * kNanosPerMilli;
constexpr uint64_t kLongestClosingNanos = kNanosPerSecond;
constexpr uint64_t kClosingRestPerWork = 200;

// While waits begin without stacks, ptop looks for blocked threads this often, at random moments. So a wait's
// chance of being found follows its length, and one of twice this is sure to be.
constexpr uint64_t kLookNanos = 5 * kNanosPerMilli;
// Or this often, as far as it can afford, while a hundredth of the time goes to waits that it misses.
constexpr uint64_t kKeenLookNanos = kNanosPerMilli;
constexpr uint64_t kIdleLookNanos = 25 * kNanosPerMilli;
constexpr uint64_t kLookingNanos = 300 * kNanosPerMilli;
// A shorter wait would be over before its stack had been read.
constexpr uint64_t kYoungestWaitNanos = 30'000;
constexpr uint64_t kOldWaitNanos = 8 * kNanosPerMilli;
// The rings must not wait longer.
constexpr uint64_t kLongestLookNanos = 4 * kNanosPerMilli;
constexpr size_t kCrowdedQueuePercent = 60;

class WallMeasurement : public Measurement, RecordWatcher, TrackerProbe {
 public:
  explicit WallMeasurement(bool blocked_only) : blocked_only_(blocked_only) {}

  Status Prepare(SamplingOptions& options, const Scope& scope, const KernelAccess& access,
                 const EventDirectories& directories) override {
    const std::string_view option = blocked_only_ ? "--off-cpu" : "--wall";
    if (scope.kind == Scope::Kind::kMachine || !scope.cpus.empty())
      return UsageError("{} needs -p, -t, -u, -G or a command, and takes no -a or -C", option);
    if (options.HasRate() || !options.events.empty() || !options.branch_filter.empty())
      return UsageError("{} measures every context switch, so it takes no -e, -F, -c or -b", option);
    // A switch happens in the kernel, so only those who may sample there get its stack.
    if (access.kernel) options.events.emplace_back("context-switches");
    clock_event_ = options.events.size();
    if (!blocked_only_ || !access.kernel) options.events.emplace_back("cpu-clock");
    options.switch_records = true;
    reports_once_ = options.reports_once;
    options.spare_registers = false;
    has_stacks_ = options.stacks != StackCollection::kNone;
    if (!has_stacks_) {
      options.stacks = StackCollection::kUnwind;
      options.stack_dump_bytes = kLeafOnlyStackBytes;
    }
    tick_nanos_ = blocked_only_ ? 0 : kNanosPerSecond / options.default_frequency;
    launched_ = scope.kind == Scope::Kind::kCommand ? scope.pids.front() : -1;
    follows_new_threads_ = scope.inherit;
    tracepoint_ = WakeTracepoint::Find(directories, access);
    // The first takes long, as it reads the kernel's symbols.
    blocked_stacks_.Of(getpid());
    return OkStatus();
  }

  void Adjust(SamplingPlan& plan) const override {
    plan.burst_budget = std::min(plan.burst_budget, kSwitchStacksPerSecond);
    // The totals do not depend on samples.
    std::erase_if(plan.notes, [](const Note& note) { return note.percent == Note::kUnsampledPart; });
  }

  void Describe(std::vector<EventDescription>& events) override {
    events = {{.name = std::string(blocked_only_ ? kOffCpuEvent : kWallEvent),
               .unit = Unit::kElapsedNanoseconds,
               .has_stacks = has_stacks_}};
  }

  void Attach(const Reading& reading) override {
    reading_.emplace(reading);
    sender_.emplace(reading.queue, handover_);
    threads_.emplace(static_cast<TrackerProbe&>(*this), tick_nanos_);
    reading.reader.SetWatcher(this);
  }

  void Begin(const std::vector<TaskId>& tasks, uint64_t time) override {
    if (tracepoint_.ok() && !wakes_) {
      wakes_.emplace(*tracepoint_, reading_->plan.attr(0), reading_->rings, reading_->open_event,
                     reading_->cpus, follows_new_threads_);
    }
    std::vector<CpuQuotas::Waiter> waiters;
    for (const TaskId task : tasks) {
      threads_->Begin(task, time);
      waiters.push_back({task});
    }
    // It has yet to run, but its wake-ups must pass the filter.
    if (launched_ > 0 && tasks.empty()) threads_->OnFork({launched_, launched_}, time);
    quotas_.emplace().Throttled(waiters, time);
    if (wakes_) wakes_->Review(*threads_, /*starved=*/true, time);
    closed_at_ = time;
    next_closing_ = time + kShortestClosingNanos / 4;
    is_resting_ = false;
  }

  std::optional<uint64_t> AfterRead() override {
    if (is_resting_) return std::nullopt;
    const uint64_t lost = reading_->reader.lost_records(RingKind::kSamples);
    if (std::exchange(lost_samples_, lost) != lost && wakes_) wakes_->OnLost();
    if (const uint64_t now = SampleClockNanos(); now >= next_closing_)
      Close(now, ThreadTracker::Closing::kRoutine);
    const uint64_t now = SampleClockNanos();
    return std::min(LookAtBlockedThreads(now), next_closing_ - std::min(now, next_closing_));
  }

  bool WantsPerCpuEvents() const override { return switches_often_; }
  // A missing stack loses no time; a missing switch does.
  std::optional<uint64_t> LostRecords() const override {
    return reading_->reader.lost_records(RingKind::kSwitches);
  }

  void PassOn(uint64_t time, bool last) override {
    if (is_resting_) return;
    std::vector<TaskId> long_blocked = threads_->BlockedSince(time - kLookingNanos);
    using enum ThreadTracker::Closing;
    Close(time, last ? kFinal : reports_once_ ? kRoutine : kRefresh);
    reading_->queue.Post([this, tasks = std::move(long_blocked), notes = Notes()] {
      long_blocked_ = tasks;
      notes_ = notes;
    });
    is_resting_ = last;
    if (last && wakes_) wakes_->Stop();
  }

  void Finish() override { wakes_.reset(); }

  RecordSink& SinkBefore(ElapsedTimeSink& resolver) override { return handover_.emplace(resolver); }
  std::vector<Note> Settle(uint64_t /*time*/, bool /*last*/) override {
    std::vector<Note> notes = DeadlockNotes(long_blocked_);
    notes.insert(notes.end(), notes_.begin(), notes_.end());
    return notes;
  }

 private:
  bool OnSwitchRing(const RingRecord& record) override {
    if (is_resting_) return true;
    const uint32_t type = record.header.type;
    if (type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE) {
      return record.tid <= 0 ||
             threads_->OnSwitch({record.pid, record.tid, record.time,
                                 (record.header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0,
                                 (record.header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0},
                                record.ring);
    }
    if (type == PERF_RECORD_SAMPLE && wakes_) OnWake(wakes_->WokenBy(record), record.time, nullptr);
    if (type == PERF_RECORD_LOST) threads_->OnLost();
    return true;
  }

  void OnFirstSwitch(const RingRecord& record) override {
    threads_->Follow({record.pid, record.tid}, record.time, record.header.misc & PERF_RECORD_MISC_SWITCH_OUT);
    OnSwitchRing(record);
  }

  void OnSample(const RingRecord& record, size_t event) override {
    const TaskId task{record.pid, record.tid};
    if (is_resting_ || task.tid <= 0) return;
    if (event != clock_event_) {
      threads_->OnSwitchStack(task, record.time, sender_->Expect(ThreadState::kBlocked));
    } else if (!blocked_only_) {
      threads_->OnTick(task, record.time, sender_->Expect(ThreadState::kRunning));
    }
  }

  bool OnWake(int tid, uint64_t time, std::shared_ptr<HeldWaker> waker) {
    if (threads_->OnWake(tid, time, std::move(waker))) return true;
    if (!threads_->Knows(tid)) wakes_->CountStranger();
    return false;
  }

  void OnOtherSample(const RingRecord& record) override {
    const std::optional<int> woken = wakes_ && !is_resting_ ? wakes_->Claim(record) : std::nullopt;
    if (!woken) return;
    struct Sink : RecordSink {
      void OnSample(const SampleRecord& sample) override { sender->SendWaker(sample, waker); }
      StackHandover::Sender* sender;
      std::shared_ptr<HeldWaker> waker;
    } sink;
    sink.sender = &*sender_;
    if (!reading_->queue.FullerThan(kCrowdedQueuePercent)) sink.waker = std::make_shared<HeldWaker>();
    if (OnWake(*woken, record.time, sink.waker) && sink.waker) wakes_->Decode(record, sink);
  }

  void OnTaskRecord(const RingRecord& record) override {
    if (is_resting_) return;
    const TaskId task{record.pid, record.tid};
    if (record.header.type == PERF_RECORD_FORK) threads_->OnFork(ChildOfFork(record), record.time);
    if (record.header.type == PERF_RECORD_EXIT) threads_->OnExit(task.tid, record.time);
    if (!IsExecRecord(record)) return;
    threads_->OnExec(task, record.time);
    if (task.tid != launched_) return;
    // Its time counts from here.
    threads_->Restart(task, record.time);
    launched_ = -1;
  }

  std::optional<SchedTimes> TimesOf(int tid) override { return ReadSchedTimes(tid); }

  Sighting Look(TaskId task, bool insist) override {
    Sighting sighting{.from = SampleClockNanos()};
    const std::optional<BlockedStack> blocked = blocked_stacks_.Take(task);
    sighting.until = SampleClockNanos();
    if (blocked) {
      SampleRecord sample = blocked->sample.record();
      sample.time = sighting.from;
      sighting.stack = sender_->Send(
          sample, {.state = ThreadState::kBlocked, .lock = {blocked->call.FutexAddress().value_or(0)}});
      return sighting;
    }
    if (!insist) return sighting;
    const std::optional<TaskStatus> status = ReadTaskStatus(task.tid);
    if (!status || status->exited()) {
      sighting.kind = Sighting::Kind::kGone;
    } else if (status->state == 'R') {
      sighting.kind = Sighting::Kind::kRunnable;
    } else {
      some_are_forbidden_ = some_are_forbidden_ || !MayReadBlockingCall(task.tid);
      sighting.stack = KernelStackAlone(task, sighting.from);
      sighting.until = SampleClockNanos();
    }
    return sighting;
  }

  std::shared_ptr<HeldStack> KernelStackAlone(TaskId task, uint64_t time) {
    std::vector<uint64_t> chain = blocked_stacks_.Of(task.tid);
    SampleRecord sample = LabelledSample(task, kStackNotRead);
    sample.time = time;
    if (!chain.empty()) {
      sample.cpu_mode = PERF_RECORD_MISC_KERNEL;
      sample.ip = {chain.front()};
      chain.insert(chain.begin(), PERF_CONTEXT_KERNEL);
      sample.callchain = chain;
    }
    return sender_->Send(sample, {.state = ThreadState::kBlocked});
  }

  std::vector<uint64_t> Throttled(std::span<const CpuQuotas::Waiter> threads, uint64_t now) override {
    return blocked_only_ ? std::vector<uint64_t>(threads.size()) : quotas_->Throttled(threads, now);
  }

  // Gives how soon to look again.
  uint64_t LookAtBlockedThreads(uint64_t now) {
    if (wakes_) wakes_->Await(*threads_, now);
    bool took_any = false, has_more = false;
    for (const auto& [since, tid] : threads_->Stackless()) {
      const uint64_t age = now - std::min(now, since);
      TokenBucket& allowance = age >= kOldWaitNanos ? old_wait_allowance_ : young_wait_allowance_;
      if (age < kYoungestWaitNanos || allowance.LeftAt(now) <= 0) continue;
      has_more =
          SampleClockNanos() > now + kLongestLookNanos || reading_->queue.FullerThan(kCrowdedQueuePercent);
      if (has_more) break;
      const uint64_t work_before = NowNanos(CLOCK_THREAD_CPUTIME_ID);
      took_any |= threads_->TakeStackLate(tid);
      allowance.Spend(static_cast<double>(NowNanos(CLOCK_THREAD_CPUTIME_ID) - work_before));
    }
    // A language's frames must be read while the wait lasts.
    if (took_any || has_more) reading_->queue.Publish();
    if (has_more) return kNanosPerMilli / 2;
    if (threads_->last_stackless() + kLookingNanos <= now) return kIdleLookNanos;
    const bool is_keen = now < keen_until_ && young_wait_allowance_.LeftAt(now) > kKeenLookNanos;
    const uint64_t pause = is_keen ? kKeenLookNanos : kLookNanos;
    return std::uniform_int_distribution(pause / 4, pause * 7 / 4)(random_);
  }

  void Close(uint64_t now, ThreadTracker::Closing closing) {
    const uint64_t work_before = NowNanos(CLOCK_THREAD_CPUTIME_ID);
    std::vector<TimeCredit> credits;
    const ThreadTracker::Survey survey = threads_->Close(now, closing, credits);
    if (blocked_only_) {
      std::erase_if(credits,
                    [](const TimeCredit& credit) { return credit.wait.state != ThreadState::kBlocked; });
    }
    sender_->Send(std::move(credits));
    if (wakes_ && closing != ThreadTracker::Closing::kFinal) wakes_->Review(*threads_, survey.starved, now);
    const uint64_t length = std::max(now - std::min(now, closed_at_), kShortestClosingNanos / 4);
    switches_often_ |= survey.sleeps * kNanosPerSecond / length > kManySleepsPerSecond;
    if (survey.findable_nanos * 100 > length) keen_until_ = now + kLookingNanos;
    closed_at_ = now;
    const uint64_t work = NowNanos(CLOCK_THREAD_CPUTIME_ID) - work_before;
    next_closing_ = now + std::clamp(work * kClosingRestPerWork, kShortestClosingNanos, kLongestClosingNanos);
  }

  std::vector<Note> Notes() const {
    std::vector<Note> notes;
    if (const double percent = threads_->EstimatedPercent(); percent >= 1) {
      notes.emplace_back(
          fmt::format("not every wait has its own stack: the totals are exact, but {:.0f}% of the "
                      "time is shared among the stacks of waits of the same length",
                      percent),
          percent, "estimated stacks");
    }
    if (some_are_forbidden_) notes.push_back(ForbiddenStacksNote(Note::kUnmeasured));
    if (!tracepoint_.ok()) {
      notes.emplace_back("wakers are not shown: " + MessageOf(tracepoint_.status()), 1, "wakers");
    } else if (wakes_ && wakes_->error() != 0) {
      notes.emplace_back("wakers are not shown: cannot open sched_waking: " + ErrnoText(wakes_->error()), 1,
                         "wakers");
    }
    return notes;
  }

  const bool blocked_only_;
  bool has_stacks_ = false;
  bool reports_once_ = false;
  size_t clock_event_ = 0;
  uint64_t tick_nanos_ = 0;
  int launched_ = -1;  // The command, until it starts.
  bool follows_new_threads_ = true;
  StatusOr<WakeTracepoint> tracepoint_;

  // The reader thread's.
  std::optional<Reading> reading_;
  std::optional<StackHandover::Sender> sender_;
  std::optional<ThreadTracker> threads_;
  std::optional<WakeWatch> wakes_;
  std::optional<CpuQuotas> quotas_;
  BlockedStacks blocked_stacks_;
  // In nanoseconds of its time. Thousands of threads may block at once.
  TokenBucket young_wait_allowance_{20e6, 8e6}, old_wait_allowance_{1e9, 50e6};
  std::minstd_rand random_{std::random_device{}()};
  bool is_resting_ = true;
  bool switches_often_ = false;
  bool some_are_forbidden_ = false;
  uint64_t lost_samples_ = 0;
  uint64_t keen_until_ = 0;
  uint64_t closed_at_ = 0;
  uint64_t next_closing_ = 0;

  // The resolver thread's.
  std::optional<StackHandover> handover_;
  std::vector<TaskId> long_blocked_;
  std::vector<Note> notes_;
};

}  // namespace

std::unique_ptr<Measurement> MakeWallMeasurement(bool blocked_only) {
  return std::make_unique<WallMeasurement>(blocked_only);
}

}  // namespace ptop
