#include "collector/live/reader_thread.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>

#include "base/clock.h"
#include "base/plural.h"
#include "collector/proc/sample_clock.h"

namespace ptop {
namespace {

// The first ticks are short, so that the resolver has read symbol tables by the time of the first refresh.
constexpr uint64_t kFirstTickNanos = 20 * kNanosPerMilli;
constexpr uint64_t kSteadyTickNanos = 500 * kNanosPerMilli;
// A runtime takes a few milliseconds to start, and cannot be read before.
constexpr uint64_t kRuntimeStartNanos = 3 * kNanosPerMilli;
constexpr uint64_t kSurveyNanos = 900 * kNanosPerMilli;
constexpr uint64_t kCoverageCheckNanos = 40 * kNanosPerMilli;
// Once a process has gone before its files could be held, new mappings hardly wait for a while.
constexpr uint64_t kHurryNanos = 30 * kNanosPerSecond;
constexpr uint64_t kHurriedMappingDelayNanos = 2 * kNanosPerMilli;
// So many records of mappings and tasks in one pass may soon fill a ring.
constexpr uint64_t kBusyTaskRecords = 512;
// What such a record costs in all, if a filter holds it and if it is resolved.
constexpr uint64_t kHeldRecordNanos = 60;
constexpr uint64_t kResolvedRecordNanos = 700;
// A ring holds at least sixteen samples.
constexpr uint64_t kLongestRestSamples = 4;
constexpr uint64_t kLongestRestNanos = 100 * kNanosPerMilli;
constexpr size_t kWorthWakingBytes = 512 << 10;
constexpr uint64_t kLowestDefaultFrequency = 49;

std::string LoweredRateNote(uint64_t frequency) {
  return fmt::format("so many CPUs are busy that ptop lowered the rate to {} Hz; -F overrides this",
                     frequency);
}

}  // namespace

ReaderThread::ReaderThread(std::unique_ptr<TargetEvents> target_events, ExitWatch exits,
                           ResolverThread& resolver, Settings settings)
    : target_events_(std::move(target_events)),
      exits_(std::move(exits)),
      resolver_(resolver),
      settings_(settings),

      coverage_(target_events_->plan().NanosPerSample()),
      cpu_time_(*target_events_),
      pacer_(*target_events_),
      wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      tick_nanos_(kFirstTickNanos) {
  const SamplingPlan& plan = target_events_->plan();
  // Stacks are cut until the resolver has seen one that is, and has asked for more.
  if (plan.attr(0).sample_stack_user != 0) tick_nanos_ = kRuntimeStartNanos;
  if (plan.default_rate && settings.starts_lowered)
    notes_[Topic::kRate] = LoweredRateNote(plan.attr(0).sample_freq);
  target_events_->rings().Watch(wake_.get());
  target_events_->rings().Watch(resolver_.runtime_link().wake_fd());
  for (const int fd : exits_.descriptors()) target_events_->rings().Watch(fd);
  // A command has not run yet, and all that it does will be recorded.
  const bool launched = target_events_->scope().kind == Scope::Kind::kCommand;
  const std::vector<TaskId> tasks = launched ? std::vector<TaskId>() : target_events_->Tasks();
  // Loading BPF takes tens of milliseconds. Samples taken meanwhile would lack a language's frames.
  resolver_.Meet(tasks);
  target_events_->ServeRuntimes();
  target_events_->SetEnabled(true);
  resolver_.measurement().Begin(launched ? tasks : target_events_->Tasks(), SampleClockNanos());
  FollowEscapes();
  cpu_time_.Start();
}

void ReaderThread::Wake() const { eventfd_write(wake_.get(), 1); }

uint64_t ReaderThread::RequestReport() {
  const uint64_t request = ++requested_;
  Wake();
  return request;
}

void ReaderThread::RequestPause(bool paused) {
  pause_requested_ = paused;
  Wake();
}

void ReaderThread::RequestStop() {
  stop_requested_ = true;
  Wake();
}

void ReaderThread::Run() {
  std::optional<std::string> ending;
  rate_measured_at_ = NowNanos();
  next_survey_ = rate_measured_at_ + kSurveyNanos;
  while (!ending) {
    uint64_t now = NowNanos();
    const bool called = target_events_->rings().Wait(Deadline(now) - now, now >= ignore_task_wakeups_until_);
    now = NowNanos();
    ReadAndPass(now);
    FollowEscapes();
    CheckCoverage(now);
    if (pacer_.undercounts()) MoveToPerCpuEvents("short-lived threads");
    if (resolver_.measurement().WantsPerCpuEvents() && !target_events_->samples_per_cpu() &&
        target_events_->CanSamplePerCpu().ok() && std::exchange(may_move_, false)) {
      cpu_time_.Settle();
      target_events_->SamplePerCpu().IgnoreError();  // They then stay as they are.
    }
    pacer_.Step(now);
    if (called && resolver_.runtime_link().TakeWake()) {
      target_events_->ServeRuntimes();
      tick_nanos_ = kRuntimeStartNanos;
      next_tick_ = std::min(next_tick_, now + tick_nanos_);
    }
    // A report does a tick's work for the resolver, so one that is nearly due comes now.
    const bool ticks = now + (called ? tick_nanos_ / 2 : 0) >= next_tick_;
    if (called || ticks) ending = exits_.Ending();
    if (stop_requested_ && !ending) ending = "stopped";
    if (ticks && !ending) Tick(now);
    if (!ending) ServeRequests();
  }
  cpu_time_.Stop();
  target_events_->SetEnabled(false);
  const uint64_t end = SampleClockNanos();
  ReadEverything();
  next_coverage_check_ = 0;
  may_move_ = false;
  CheckCoverage(NowNanos());
  Report(requested_, end, *ending);
  resolver_.queue().Close();
  resolver_.measurement().Finish();
  target_events_.reset();
}

uint64_t ReaderThread::Deadline(uint64_t now) const {
  uint64_t deadline = std::min(next_tick_, measurement_due_.value_or(UINT64_MAX));
  if (ignore_task_wakeups_until_ > now) deadline = std::min(deadline, ignore_task_wakeups_until_);
  return std::max(deadline, now);
}

// The first mapping after a quiet time is passed on at once. Those that follow wait, to share a wake-up.
void ReaderThread::ReadAndPass(uint64_t now) {
  const RecordReader::Pass pass = target_events_->Read();
  measurement_due_ = resolver_.measurement().AfterRead();
  if (measurement_due_) *measurement_due_ += NowNanos();
  if (pass.missed_file && !settings_.frugal) hurry_until_ = now + kHurryNanos;
  if (pass.saw_tasks && now >= ignore_task_wakeups_until_)
    ignore_task_wakeups_until_ =
        now + (now < hurry_until_ ? kHurriedMappingDelayNanos : settings_.mapping_delay_nanos);
  if (pass.task_records >= kBusyTaskRecords)
    ignore_task_wakeups_until_ = std::min(ignore_task_wakeups_until_, now + 3 * kNanosPerMilli);
  // The resolver is far behind, and full rings wake nobody.
  if (!pass.complete) ignore_task_wakeups_until_ = now + 5 * kNanosPerMilli;
  if (pass.saw_mappings || resolver_.queue().unpublished() >= kWorthWakingBytes || !pass.complete ||
      target_events_->wakes_at_each_sample())
    resolver_.queue().Publish();
  RestAfterFlood(pass, now);
}

// The last resort, when even skipping records takes too much CPU: the reader sleeps. If a ring overflows
// meanwhile, the kernel counts the losses, and the lost mappings are read from /proc.
void ReaderThread::RestAfterFlood(const RecordReader::Pass& pass, uint64_t now) {
  task_record_allowance_.LeftAt(now);
  task_record_allowance_.Spend(static_cast<double>(
      pass.held_records * kHeldRecordNanos + (pass.task_records - pass.held_records) * kResolvedRecordNanos));
  const uint64_t rest = task_record_allowance_.ForgiveDebt();
  if (rest == 0 || !settings_.frugal) return;
  usleep(std::min({rest, kLongestRestSamples * target_events_->plan().NanosPerSample(), kLongestRestNanos}) /
         1000);
  // The rest has repaid the debt, and earns nothing more.
  task_record_allowance_.Spend(task_record_allowance_.LeftAt(NowNanos()));
}

void ReaderThread::ReadEverything() {
  while (!target_events_->Read().complete) {
    resolver_.queue().Publish();
    usleep(1000);
  }
}

void ReaderThread::Tick(uint64_t now) {
  next_tick_ = now + tick_nanos_;
  // What a runtime's sample points to must be read before it is freed or moved.
  const uint64_t steady = resolver_.runtime_link().wants_samples_soon()
                              ? std::clamp(50 * target_events_->plan().NanosPerSample(), 50 * kNanosPerMilli,
                                           250 * kNanosPerMilli)
                              : kSteadyTickNanos;
  // They slow down gently at first: each sample before the next may be of a stack that is still cut.
  tick_nanos_ =
      std::min(tick_nanos_ + (tick_nanos_ < kFirstTickNanos ? tick_nanos_ / 4 : tick_nanos_), steady);
  if (now >= next_survey_) {
    next_survey_ = now + kSurveyNanos;
    NoteFailure(Topic::kCgroups, target_events_->FollowCgroups());
    NoteFailure(Topic::kCpus, target_events_->FollowCpus());
    NoteFailure(Topic::kProcesses, target_events_->FollowNewProcesses());
    LimitRate(now);
    target_events_->ServeRuntimes();
  }
  // A process may take its books with it before the next report.
  if (target_events_->scope().PicksTasks()) CheckCpuTime(now);
  resolver_.Tick();
}

void ReaderThread::NoteFailure(Topic topic, const Status& status) {
  if (status.ok()) {
    notes_.erase(topic);
  } else {
    notes_[topic] = MessageOf(status);
  }
}

void ReaderThread::ServeRequests() {
  const uint64_t request = requested_;
  if (paused_ != pause_requested_) {
    paused_ = !paused_;
    if (paused_) cpu_time_.Stop();
    target_events_->SetEnabled(!paused_);
    const uint64_t time = SampleClockNanos();
    if (paused_) {
      ReadEverything();
      resolver_.Pause(time);
    } else {
      cpu_time_.Start();
      if (target_events_->scope().kind != Scope::Kind::kMachine)
        resolver_.measurement().Begin(target_events_->Tasks(), time);
    }
  }
  if (request == answered_) return;
  answered_ = request;
  const uint64_t time = SampleClockNanos();
  target_events_->Read();
  CheckCpuTime(NowNanos());
  Report(request, time, "");
}

void ReaderThread::CheckCoverage(uint64_t now) {
  if (target_events_->samples_per_cpu() || now < next_coverage_check_) return;
  if (!coverage_.WorthMeasuring(target_events_->turnover())) return;
  // A check takes one read for each descriptor. Once undercounting has been found, checks only update its
  // size, so they can be rarer.
  const uint64_t pause = coverage_.undercounts() ? kSteadyTickNanos : kCoverageCheckNanos;
  next_coverage_check_ =
      now + std::max<uint64_t>(pause, target_events_->sampling_descriptors() * kNanosPerMilli / 4);
  const EventReading totals = target_events_->FirstEventTotals();
  target_events_->Read();
  const ReadTally& tally = target_events_->reader().tallies()[0];
  const uint64_t lost = target_events_->LostSamples()[0];
  // In nominal periods, from which the real ones differ.
  const uint64_t samples =
      target_events_->SampledNanos() / std::max<uint64_t>(target_events_->plan().NanosPerSample(), 1);
  CoverageCheck::Reading reading{totals.running_nanos, samples + lost, target_events_->turnover()};
  if (IsHardwareEvent(target_events_->plan().attr(0))) {
    reading.count = totals.count;
    reading.sampled_count = tally.period + lost * (tally.period / std::max<uint64_t>(tally.admitted, 1));
  }
  coverage_.Add(reading);
  if (coverage_.undercounts()) MoveToPerCpuEvents("short-lived threads");
}

void ReaderThread::FollowEscapes() {
  const std::vector<int> escaped = target_events_->TakeEscaped();
  if (escaped.empty()) return;
  MoveToPerCpuEvents("set-ID programs");
  if (!target_events_->samples_per_cpu()) return;
  for (const int pid : escaped) target_events_->Recapture(pid);
}

// Catches what the other checks miss, such as set-ID programs that exit before ptop can look at them.
void ReaderThread::CheckCpuTime(uint64_t now) {
  cpu_time_.UpdateIfDue(now);
  if (cpu_time_.unsampled_nanos() != 0 && target_events_->CanSamplePerCpu().ok())
    MoveToPerCpuEvents("short-lived processes");
}

void ReaderThread::MoveToPerCpuEvents(std::string_view unsampled) {
  if (target_events_->samples_per_cpu()) return;
  Status moved = target_events_->CanSamplePerCpu();
  if (moved.ok()) {
    if (!std::exchange(may_move_, false)) return;
    cpu_time_.Settle();
    moved = target_events_->SamplePerCpu();
  }
  notes_[Topic::kCoverage] =
      moved.ok() ? fmt::format("{} were going unsampled, so ptop moved to per-CPU events", unsampled)
                 : fmt::format("{} go partly unsampled: {}", unsampled, MessageOf(moved));
}

void ReaderThread::LimitRate(uint64_t now) {
  if (!target_events_->plan().default_rate || !target_events_->CanSamplePerCpu().ok()) return;
  uint64_t samples = 0;
  for (const ReadTally& tally : target_events_->reader().tallies()) samples += tally.admitted;
  // Only the resolver can tell which are idle, and it may be a little behind.
  samples = std::max(samples - std::min(samples, resolver_.idle_samples()), samples_then_);
  const uint64_t rate = (samples - std::exchange(samples_then_, samples)) * kNanosPerSecond /
                        (now - std::exchange(rate_measured_at_, now));
  const uint64_t frequency = target_events_->plan().attr(0).sample_freq;
  if (rate <= settings_.sample_budget * 11 / 10 || frequency <= kLowestDefaultFrequency) return;
  const uint64_t lower = std::max(kLowestDefaultFrequency, frequency * settings_.sample_budget / rate | 1);
  if (!target_events_->SamplePerCpu(lower).ok()) return;
  notes_[Topic::kRate] = LoweredRateNote(lower);
}

void ReaderThread::Report(uint64_t request, uint64_t time, std::string ending) {
  const RecordReader& reader = target_events_->reader();
  SamplingReport report{.request = request, .time = time, .ending = std::move(ending)};
  if (const std::optional<uint64_t> lost = resolver_.measurement().LostRecords()) {
    report.lost = {*lost};
    report.dropped = {0};
  } else {
    report.lost = target_events_->LostSamples();
    for (const ReadTally& tally : reader.tallies()) report.dropped.push_back(tally.dropped);
  }
  if (notes_.contains(Topic::kRate)) report.lowered_frequency = target_events_->plan().attr(0).sample_freq;
  report.cpu_nanos = cpu_time_.cpu_nanos();
  report.unsampled_nanos = cpu_time_.unsampled_nanos();
  // The events' running time includes orphaned children, whose CPU time no meter can find.
  if (!target_events_->samples_per_cpu() && coverage_.undercounts()) {
    report.cpu_nanos = std::max(report.cpu_nanos, coverage_.running_nanos());
    report.unsampled_nanos = std::max(report.unsampled_nanos, coverage_.UnsampledNanos());
  }
  target_events_->MeasureMultiplexing();
  report.counter_times = target_events_->multiplexing().Times();
  if (const std::optional<Note> advice = target_events_->multiplexing().Advice())
    report.notes.push_back(*advice);
  for (const auto& [topic, note] : notes_) report.notes.push_back(note);
  if (const uint64_t lost = reader.lost_records(RingKind::kTasks)) {
    report.notes.emplace_back(
        fmt::format("the kernel lost {} of mappings and tasks, so some names may be missing",
                    Quantity(lost, "record")),
        Note::kUnmeasured, "lost task records");
  }
  resolver_.Report(std::move(report));
}

}  // namespace ptop
