#include "collector/live/live_source.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/clock.h"
#include "base/privilege_advice.h"
#include "collector/live/live_thread.h"
#include "collector/live/polled_source.h"
#include "collector/live/reader_thread.h"
#include "collector/measure/stall_measurement.h"
#include "collector/plan/planner.h"
#include "collector/proc/machine_load.h"
#include "collector/target/launched_command.h"

namespace ptop {
namespace {

// A refresh shows what has arrived, rather than freeze the view behind a stalled resolver.
constexpr std::chrono::milliseconds kRefreshPatience(2000);
// From this delay on, the reader's ticks come soon enough, and no record need wake it.
constexpr uint64_t kLazyMappingDelayNanos = 400 * kNanosPerMilli;

std::string HostName() {
  utsname system{};
  return uname(&system) == 0 ? system.nodename : "";
}

void RaiseSoftLimits() {
  for (const auto resource : {RLIMIT_NOFILE, RLIMIT_MEMLOCK}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0) continue;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
}

// With none left after the events, no binary could be read and nothing would have a name.
bool HasSpareDescriptors() {
  std::array<UniqueFd, 16> spares;
  for (UniqueFd& spare : spares) spare.Reset(eventfd(0, EFD_CLOEXEC));
  return spares.back().valid();
}

uint64_t StartingFrequency(const Scope& scope, size_t cpus, const SamplingOptions& options) {
  const uint64_t usual = options.default_frequency;
  if (scope.kind != Scope::Kind::kMachine || cpus * usual <= options.sample_budget) return usual;
  return std::min(usual, options.sample_budget / std::clamp<uint64_t>(RunnableTasks(), 1, cpus) | 1);
}

// How long a new mapping may wait before ptop opens its file. If the process exits and its binary is deleted
// sooner, it loses its names, but that is at most about twenty samples.
uint64_t MappingDelay(const Scope& scope, const SamplingPlan& plan) {
  if (scope.kind == Scope::Kind::kCommand) return 4 * kNanosPerMilli;
  return std::clamp(20 * plan.NanosPerSample(), 10 * kNanosPerMilli, kLazyMappingDelayNanos);
}

class RunningLiveSource : public LiveSource {
 public:
  ~RunningLiveSource() override { JoinThreads(); }

  Status Launch(LiveOptions& options) {
    // Before the limits are raised, so that the command has the user's own.
    if (!options.target.command.empty()) {
      ASSIGN_OR_RETURN(command_, LaunchedCommand::Fork(options.target.command, options.command_input,
                                                       options.command_output));
    }
    RaiseSoftLimits();
    const std::string& sysctls = options.event_directories.sysctls;
    options.open_event = WithinRateLimit(std::move(options.open_event), sysctls);
    const std::vector<int> online = OnlineCpus().Read();
    ASSIGN_OR_RETURN(const KernelAccess access, ProbeKernelAccess(options.open_event, online.front(),
                                                                  PerfPolicy::OfThisProcess(sysctls)));
    ASSIGN_OR_RETURN(Scope scope, ResolveScope(options.target, access, online));
    if (scope.kind == Scope::Kind::kCommand) scope.pids = {command_->pid()};
    std::unique_ptr<Measurement> measurement =
        options.watches_stalls && options.sampling.measured == Measured::kEvents
            ? MakeStallMeasurement()
            : Measurement::Of(options.sampling.measured);
    RETURN_IF_ERROR(measurement->Prepare(options.sampling, scope, access, options.event_directories));
    // Waits and wakers are told apart by the names of functions.
    options.resolve.needs.functions |= options.sampling.measured != Measured::kEvents;
    const std::vector<int> cpus = scope.WantedOf(online);
    const uint64_t frequency = StartingFrequency(scope, cpus.size(), options.sampling);
    EventCatalog catalog(options.event_directories);
    const Query& query = options.store.query;
    const PlanningContext context{
        .access = access,
        .open_event = options.open_event,
        .catalog = catalog,
        .cpus = cpus,
        .default_frequency = frequency,
        .follows_tasks = scope.PicksTasks(),
        .guests = query.Shows(Measure::kGuestSystem) || query.Shows(Measure::kGuestUser)};
    ASSIGN_OR_RETURN(SamplingPlan plan, PlanSampling(options.sampling, options.resolve.needs, context));
    measurement->Adjust(plan);
    Describe(scope, plan);
    sampled_whole_command_ = scope.kind == Scope::Kind::kCommand;
    provided_ = options.resolve.needs;
    provided_.cgroups = true;
    if (provided_.weights && provided_.mode != Mode::kMemory) return NoWeights();
    plan_ = plan;
    RETURN_IF_ERROR(Attach(options, access, std::move(scope), std::move(plan), std::move(measurement), cpus));
    store_->SetProvenance({.subject = state_.title, .host = HostName(), .span = Provenance::Span::kWindow});
    store_->SetStart(NowNanos(CLOCK_REALTIME));
    RETURN_IF_ERROR(StartThreads(options.sampling.realtime_priority));
    return command_ ? command_->Run() : OkStatus();
  }

  ProfileStore& store() override { return *store_; }
  int wake_fd() const override { return resolver_->ended_fd(); }
  bool IsUpToDate() const override { return report_.request >= last_request_ || !report_.ending.empty(); }
  uint64_t Progress() const override { return resolver_->ticks(); }

  SourceState State() override {
    SourceState state = state_;
    Resolver::Remarks remarks = resolver_->remarks();
    state.notes.insert(state.notes.end(), report_.notes.begin(), report_.notes.end());
    state.notes.insert(state.notes.end(), remarks.notes.begin(), remarks.notes.end());
    state.progress = std::move(remarks.progress);
    state.live = report_.ending.empty();
    state.ending = report_.ending;

    return state;
  }

  Status Refresh() override {
    if (!report_.ending.empty()) return OkStatus();
    last_request_ = reader_->RequestReport();
    report_ = resolver_->Await(last_request_, kRefreshPatience);
    for (size_t event = 0; report_.lowered_frequency != 0 && event < report_.lost.size(); ++event) {
      store_->SetFrequency(event, report_.lowered_frequency);
    }
    const bool last = !report_.ending.empty();
    if (last && sampled_whole_command_) MarkAsRun();
    if (paused_ && !last) return OkStatus();
    CountRunningTime();
    store_->EndInterval(static_cast<double>(std::exchange(interval_nanos_, 0)) / kNanosPerSecond);
    if (idle_cpus_) MeasureIdleTime(last);
    return OkStatus();
  }

  void SetPaused(bool paused) override {
    CountRunningTime();
    paused_ = paused;
    sampled_whole_command_ &= !paused;
    reader_->RequestPause(paused);
  }

  void Stop() override {
    if (!reader_thread_.joinable()) return;
    CountRunningTime();
    paused_ = true;
    sampled_whole_command_ = false;
    JoinThreads();
    resolver_->Finish();
  }

  std::optional<int> EndCommand() override {
    return command_ ? std::optional(command_->End()) : std::nullopt;
  }

 private:
  static Status NoWeights() { return UsageError("only memory samples have weights: add --mem-mode"); }

  const Needs& provided() const override { return provided_; }

  Status Provide(const SortKey& key) override {
    if (!report_.ending.empty())
      return Failure("sampling has ended, and {0} was not collected; run ptop again with -s {0}", key.Name());
    Needs wanted = provided_;
    AddNeeds(key, wanted);
    if (wanted.stacks != provided_.stacks)
      return UsageError("the {} key needs stacks: sample with -g", key.Name());
    if (wanted.weights && wanted.mode != Mode::kMemory) return NoWeights();
    if (wanted.registers.size() > kMaxRegisterKeys)
      return Failure("one run collects at most {} registers; start ptop again with -s {}", kMaxRegisterKeys,
                     key.Name());
    for (const std::string& name : wanted.registers) RETURN_IF_ERROR(plan_.CheckRegister(name));
    provided_ = std::move(wanted);
    resolver_->SetNeeds(provided_);
    reader_->RequestReport();
    return OkStatus();
  }

  void Describe(const Scope& scope, const SamplingPlan& plan) {
    state_.title = scope.title;
    state_.notes.assign(scope.notes.begin(), scope.notes.end());
    state_.notes.insert(state_.notes.end(), plan.notes.begin(), plan.notes.end());
    if (!plan.inheritable && scope.inherit && scope.PicksTasks()) {
      state_.notes.emplace_back("new threads and children are not sampled: with :S, that takes Linux 6.12");
    }
    if (scope.kind != Scope::Kind::kMachine) return;
    idle_cpus_ = scope.cpus;
    first_ticks_ = last_ticks_ = CpuTicks::Read(scope.cpus);
  }

  Status Attach(const LiveOptions& options, const KernelAccess& access, Scope scope, SamplingPlan plan,
                std::unique_ptr<Measurement> measurement, const std::vector<int>& cpus) {
    const uint64_t mapping_delay = MappingDelay(scope, plan);
    const BufferSizer sizer(options.sampling, plan.SamplesPerSecond(), cpus.size(), options.buffer_bytes);
    ASSIGN_OR_RETURN(RingSet rings, RingSet::Create(access, options.open_event, sizer, cpus,
                                                    mapping_delay < kLazyMappingDelayNanos));
    plan.SetStackDump(sizer.StackDump(rings.sizes().samples));

    std::vector<RecordedEvent> events = plan.Describe();
    std::vector<EventDescription> descriptions;
    descriptions.reserve(events.size());
    for (RecordedEvent& event : events) {
      descriptions.push_back(event.description);
      // It tells the decoder that a group's counts are each thread's own.
      event.attr.inherit = scope.PicksTasks() && scope.inherit && plan.inheritable;
    }
    measurement->Describe(descriptions);
    store_.emplace(std::move(descriptions), options.store);
    ResolveOptions resolve = options.resolve;
    resolve.copies_more_stack = options.sampling.stack_dump_bytes == 0;
    resolver_.emplace(std::move(events), std::move(measurement), resolve, *store_, sizer.QueueCapacity(),
                      options.copier);
    // Its first kernel stack would hold the resolver up for tens of milliseconds, in which no cut stack is
    // noticed and so none is copied. A command can wait for that before it starts.
    if (command_ && resolve.copies_more_stack && plan.attr(0).sample_stack_user != 0 &&
        !plan.attr(0).exclude_kernel)
      resolver_->ReadKernelNames();

    ReaderThread::Settings settings{mapping_delay, options.sampling.sample_budget,
                                    plan.attr(0).sample_freq < options.sampling.default_frequency};
    settings.frugal = options.resolve.frugal;
    ExitWatch exits(scope, command_ ? command_->pid() : -1, command_ ? options.target.command[0] : "");
    auto target_events = std::make_unique<TargetEvents>(std::move(scope), std::move(plan), access,
                                                        options.open_event, std::move(rings), *resolver_);
    RETURN_IF_ERROR(target_events->Open());
    if (!HasSpareDescriptors()) return ExplainOpenError(EMFILE, "", access.policy);
    reader_.emplace(std::move(target_events), std::move(exits), *resolver_, settings);
    counted_until_ = NowNanos();
    return OkStatus();
  }

  Status StartThreads(int realtime_priority) {
    reader_thread_ = StartLiveThread("ptop-reader", [this] {
      // Raises the reader's priority, which only root may do. It needs little CPU, but the rings overflow if
      // it has to wait for it.
      setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, gettid()) - 10);
      reader_->Run();
    });
    resolver_thread_ = StartLiveThread("ptop-resolver", [this] { resolver_->Run(); });
    if (realtime_priority == 0) return OkStatus();
    const sched_param priority{realtime_priority};
    const int error = pthread_setschedparam(reader_thread_.native_handle(), SCHED_FIFO, &priority);
    if (error == EINVAL) return UsageError("-r takes a priority from 1 to 99");
    return error == 0 ? OkStatus()
                      : Failure("-r needs the right to real-time priority; raise `ulimit -r`, or {}",
                                HowToGetPrivilege("CAP_SYS_NICE"));
  }

  void JoinThreads() {
    if (!reader_thread_.joinable()) return;
    reader_->RequestStop();
    reader_thread_.join();
    resolver_thread_.join();
  }

  void MarkAsRun() {
    Provenance provenance = store_->provenance();
    provenance.span = Provenance::Span::kRun;
    store_->SetProvenance(std::move(provenance));
  }

  void CountRunningTime() {
    const uint64_t now = NowNanos();
    if (!paused_) interval_nanos_ += now - counted_until_;
    counted_until_ = now;
  }

  void MeasureIdleTime(bool whole_run) {
    const CpuTicks ticks = CpuTicks::Read(*idle_cpus_);
    const std::optional<double> idle = ticks.IdlePercentSince(whole_run ? first_ticks_ : last_ticks_);
    if (!idle) return;
    state_.idle_percent = idle;
    last_ticks_ = ticks;
  }

  std::unique_ptr<LaunchedCommand> command_;
  std::optional<ProfileStore> store_;
  std::optional<ResolverThread> resolver_;
  std::optional<ReaderThread> reader_;
  std::thread reader_thread_;
  std::thread resolver_thread_;

  Needs provided_;
  SamplingPlan plan_;
  SourceState state_;
  SamplingReport report_;
  uint64_t last_request_ = 0;
  bool paused_ = false;
  // So far: it is the target, and nothing has paused or stopped sampling.
  bool sampled_whole_command_ = false;
  uint64_t interval_nanos_ = 0;
  uint64_t counted_until_ = 0;
  std::optional<std::vector<int>> idle_cpus_;
  CpuTicks first_ticks_;
  CpuTicks last_ticks_;
};

}  // namespace

StatusOr<std::unique_ptr<LiveSource>> LiveSource::Start(LiveOptions options) {
  std::string& branches = options.sampling.branch_filter;
  if (options.resolve.needs.mode == Mode::kBranch && branches.empty()) branches = "any";
  if (const std::optional<std::string> why = WhyWaitsMustBePolled(options))
    return StartPolledSource(std::move(options), *why);
  auto source = std::make_unique<RunningLiveSource>();
  RETURN_IF_ERROR(source->Launch(options));
  return std::unique_ptr<LiveSource>(std::move(source));
}

}  // namespace ptop
