#include "collector/live/target_events.h"

#include <absl/container/flat_hash_set.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>

#include "base/files.h"
#include "base/privilege_advice.h"
#include "collector/target/cgroups.h"

namespace ptop {
namespace {

// Per-task events take a descriptor for each thread on each CPU. With more than this many, attaching is slow
// and much of each one's first period goes unsampled.
constexpr uint64_t kMostTaskPlaces = 512;
constexpr int kMostAttachRounds = 4;
// With more, each clock is opened once, at one random period.
constexpr uint64_t kMostAlternatingTaskPlaces = 128;

// Beside the two that track tasks.
bool DescriptorsSuffice(uint64_t places, uint64_t for_each) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return places * (for_each + 2) <= limit.rlim_cur / 2;
}

std::vector<EventSpec> DummyEvent(const perf_event_attr& attr) {
  return {{.name = "dummy", .encodings = {{attr}}}};
}

std::vector<EventSpec> TrackingEvent(const KernelAccess& access, const SamplingPlan& plan) {
  perf_event_attr attr = access.tracking;
  attr.mmap_data = (plan.attr(0).sample_type & PERF_SAMPLE_DATA_SRC) != 0;
  if (access.whole_machine) attr.ksymbol = attr.cgroup = 0;
  return DummyEvent(attr);
}

std::vector<EventSpec> SentinelEvent(const KernelAccess& access) {
  if (!access.whole_machine) return {};
  perf_event_attr attr = access.Quiet();
  attr.ksymbol = access.tracking.ksymbol;
  attr.cgroup = access.tracking.cgroup;
  return DummyEvent(attr);
}

std::vector<EventSpec> SwitchEvent(const KernelAccess& access, const RingSet& rings) {
  if (rings.sizes().switches == 0) return {};
  perf_event_attr attr = access.Quiet();
  attr.context_switch = 1;
  return DummyEvent(attr);
}

std::vector<perf_event_attr> AttrsOfPlan(const SamplingPlan& plan) {
  std::vector<perf_event_attr> attrs(plan.events.size());
  for (size_t event = 0; event < attrs.size(); ++event) attrs[event] = plan.attr(event);
  return attrs;
}

}  // namespace

TargetEvents::TargetEvents(Scope scope, SamplingPlan plan, const KernelAccess& access, EventOpener open_event,
                           RingSet rings, ResolverThread& resolver)
    : scope_(std::move(scope)),
      plan_(std::move(plan)),
      access_(access),
      open_event_(std::move(open_event)),
      rings_(std::move(rings)),
      resolver_(resolver),
      reader_(AttrsOfPlan(plan_), resolver.queue()),
      followed_(scope_.inherit),
      user_filter_(scope_.user),
      sampling_(plan_.events, RingKind::kSamples, rings_, open_event_),
      switches_(SwitchEvent(access, rings_), RingKind::kSwitches, rings_, open_event_),
      tracking_(TrackingEvent(access, plan_), RingKind::kTasks, rings_, open_event_),
      sentinels_(SentinelEvent(access), RingKind::kTasks, rings_, open_event_),
      lost_(plan_.events.size()),
      lost_by_earlier_events_(lost_) {
  tracking_.SetEnabled(true);
  sentinels_.SetEnabled(true);
}

Status TargetEvents::CanSamplePerCpu() const {
  if (!access_.whole_machine) return access_.policy.Refusal("sampling per CPU", 0);

  // A group's counts on a CPU would include the tasks that are screened out.
  if (scope_.PicksTasks() && plan_.HasLeaderSampling())
    return Failure(":S rules out sampling per CPU; leave it out");
  return OkStatus();
}

bool TargetEvents::StartsPerCpu(size_t tasks) const {
  if (!CanSamplePerCpu().ok() || scope_.kind == Scope::Kind::kCommand) return false;
  if (scope_.kind != Scope::Kind::kTasks) return true;
  const uint64_t places = uint64_t{tasks} * scope_.WantedOf(online_.Read()).size();
  // Events with a fixed period may be far more frequent in the rest of the machine than in the target.
  const bool bounded = plan_.NanosPerSample() != 0 || plan_.AnyFollowsBursts();
  return !DescriptorsSuffice(places, plan_.events.size()) ||
         (bounded && tasks > 1 && places > kMostTaskPlaces);
}

// With no tasks, for per-CPU events.
std::vector<EventTurns> TargetEvents::TurnsFor(const SamplingPlan& plan, size_t tasks) const {
  const uint64_t places =
      std::max({tasks, scope_.cgroups.size(), size_t{1}}) * scope_.WantedOf(online_.Read()).size();
  const bool worthwhile = tasks == 0 || plan.AnyFollowsBursts() || places <= kMostAlternatingTaskPlaces;
  std::mt19937_64 random(std::random_device{}());
  return DrawTurns(plan, worthwhile && DescriptorsSuffice(places, plan.events.size() * kMostTurns), random);
}

uint64_t TargetEvents::CopiesOfAnEvent() const {
  return per_cpu_ ? cpus_.size() : followed_.Living().size() * task_cpus_.size();
}

void TargetEvents::InstallFilter() {
  const bool by_user = scope_.kind == Scope::Kind::kUser && per_cpu_;
  const bool by_task = scope_.IsTaskTree() || !per_cpu_;
  if (per_cpu_) followed_.Screen();
  reader_.SetFilter([this, by_user, by_task](const RingRecord& record) {
    return by_user ? user_filter_.Admits(record) : !by_task || followed_.Admits(record);
  });
}

Status TargetEvents::Open() {
  reader_.FilterFloods([this](ShedMappings shed) { resolver_.MappingsShed(std::move(shed)); });
  // Listing a process tree reads a file for each thread. That is skipped if the named processes alone have
  // too many threads.
  size_t threads = scope_.threads.size();
  for (const int pid : scope_.pids) {
    threads += ThreadsOf(pid).size();
    if (scope_.inherit) threads += ChildrenOf({pid, pid}).value_or(std::vector<int>()).size();
  }
  if (plan_.IsPerCpuOnly()) RETURN_IF_ERROR(CanSamplePerCpu());
  per_cpu_ = plan_.IsPerCpuOnly() || StartsPerCpu(threads);
  std::vector<TaskId> tasks = per_cpu_ ? std::vector<TaskId>() : scope_.ListTasks();
  per_cpu_ = per_cpu_ || StartsPerCpu(tasks.size());
  sampling_.TakeTurns(TurnsFor(plan_, per_cpu_ ? 0 : tasks.size()));
  InstallFilter();
  resolver_.measurement().Attach({reader_, resolver_.queue(), rings_, open_event_, cpus_, plan_});
  for (const int cpu : scope_.WantedOf(online_.Read())) RETURN_IF_ERROR(OpenCpu(cpu));
  if (!per_cpu_) {
    RETURN_IF_ERROR(OpenTasksUnderChurn(std::move(tasks)));
  } else if (scope_.IsTaskTree()) {
    // Listed after tracking began, so that none is missed.
    for (const TaskId task : scope_.ListTasks()) followed_.Add(task, IsWholeProcess(task));
  }
  RegisterNewIds();
  return OkStatus();
}

bool TargetEvents::IsWholeProcess(TaskId task) const {
  return std::find(scope_.threads.begin(), scope_.threads.end(), task) == scope_.threads.end();
}

Status TargetEvents::OpenCpu(int cpu) {
  RETURN_IF_ERROR(rings_.AddCpu(cpu));
  for (const Ring& ring : rings_.TakeNew()) reader_.AddRing(ring);
  if (const OpenFailure failure = sentinels_.Open({.cpu = cpu})) return Explain(failure, -1);
  if (copy_outputs_) RETURN_IF_ERROR(OpenCopyOutput(cpu));
  if (per_cpu_) {
    for (EventSet* events : {&tracking_, &switches_, &sampling_}) RETURN_IF_ERROR(OpenOnCpu(*events, cpu));
  }

  cpus_.insert(cpu);
  if (per_cpu_ || !task_cpus_.insert(cpu).second) return OkStatus();
  for (const TaskId task : followed_.Living()) {
    reader_.ExpectTwins();
    RETURN_IF_ERROR(OpenTask(task, {cpu}));
  }
  return OkStatus();
}

Status TargetEvents::OpenOnCpu(EventSet& events, int cpu) {
  if (scope_.cgroups.empty()) {
    const OpenFailure failure = events.Open({.cpu = cpu});
    return failure ? Explain(failure, -1) : OkStatus();
  }
  for (const Scope::Cgroup& cgroup : scope_.cgroups) {
    if (!cgroup.fd.valid()) continue;
    const OpenFailure failure = events.Open({.cpu = cpu, .cgroup_fd = cgroup.fd.get()});
    // The tracking event has been tried out, so only the cgroup can be to blame.
    if (&events == &tracking_ &&
        (failure.error == ENOENT || failure.error == EBADF || failure.error == EINVAL))
      return ExplainRefusedCgroup(cgroup);
    if (failure) return Explain(failure, -1);
  }
  return OkStatus();
}

// A thread whose creator had no events yet has inherited none, so look again until no more turn up.
Status TargetEvents::OpenTasksUnderChurn(std::vector<TaskId> tasks) {
  absl::flat_hash_set<int> opened;
  for (int round = 0; round < kMostAttachRounds && !tasks.empty(); ++round) {
    if (round > 0) reader_.ExpectTwins();
    for (const TaskId task : tasks) {
      opened.insert(task.tid);
      RETURN_IF_ERROR(OpenTask(task, task_cpus_));
    }
    tasks = scope_.inherit ? scope_.ListTasks() : std::vector<TaskId>();
    std::erase_if(tasks, [&](TaskId task) { return opened.contains(task.tid); });
  }
  return OkStatus();
}

Status TargetEvents::OpenTask(TaskId task, const std::set<int>& cpus) {
  const bool from_exec = scope_.kind == Scope::Kind::kCommand && last_registered_id_ == 0;
  for (EventSet* events : {&tracking_, &switches_, &sampling_}) {
    const bool inherit = scope_.inherit && (events != &sampling_ || plan_.inheritable);
    for (const int cpu : cpus) {
      const OpenFailure failure =
          events->Open({.cpu = cpu, .tid = task.tid, .inherit = inherit, .from_exec = from_exec});
      if (failure.error == ESRCH) return OkStatus();
      // Some processes, such as ssh-agent and sudo, forbid all inspection. That is an error only if the user
      // named the process.
      if (failure.error == EACCES && !scope_.Names(task)) {
        if (scope_.IsTaskTree() && task.pid == task.tid) refused_.push_back(task.pid);
        return OkStatus();
      }
      if (failure) return Explain(failure, events == &tracking_ ? task.tid : -1);
    }
  }
  followed_.Add(task, IsWholeProcess(task));
  return OkStatus();
}

Status TargetEvents::Explain(const OpenFailure& failure, int tid) const {
  const bool refused = failure.error == EACCES || failure.error == EPERM;
  if (const std::optional<uid_t> owner = refused && tid > 0 ? ProcessOwner(tid) : std::nullopt) {
    const std::string remedy = HowToGetPrivilege("CAP_SYS_PTRACE");
    if (*owner == geteuid())
      return Failure("pid {} has changed its privileges or forbids inspection; {}", tid, remedy);
    return Failure("pid {} belongs to {}, and you may sample only your own processes; {}", tid,
                   UserName(*owner), remedy);
  }
  const auto grouped = [&](const EventSpec& event) {
    return event.name == failure.event && event.group >= 0;
  };
  if (!refused && failure.error != EMFILE && std::any_of(plan_.events.begin(), plan_.events.end(), grouped)) {
    return Failure(
        "cannot open {} in its group ({}): either this machine lacks it, or the group needs more counters "
        "than there are; try it alone",
        failure.event, ErrnoText(failure.error));
  }
  return ExplainOpenError(failure.error, failure.event, access_.policy);
}

// The kernel hands out ids in ascending order.
void TargetEvents::RegisterNewIds() {
  const uint64_t known = last_registered_id_;
  for (const EventDescriptor& descriptor : sampling_.descriptors()) {
    if (descriptor.id <= known) continue;
    reader_.AddId(descriptor.id, descriptor.event, descriptor.turn);
    resolver_.AddId(descriptor.id, descriptor.event, descriptor.unstated_period);
    last_registered_id_ = std::max(last_registered_id_, descriptor.id);
  }
}

void TargetEvents::ForgetIds(const std::vector<uint64_t>& ids) {
  for (const uint64_t id : ids) {
    reader_.RemoveId(id);
    resolver_.RemoveId(id);
  }
}

void TargetEvents::Close(absl::FunctionRef<bool(const EventDescriptor&)> condition) {
  for (EventSet* events : {&sentinels_, &tracking_, &switches_}) events->CloseIf(condition);
  if (copy_outputs_) copy_outputs_->CloseIf(condition);
  const std::vector<uint64_t> ids = sampling_.CloseIf(condition);
  if (ids.empty()) return;
  Read();
  ForgetIds(ids);
}

void TargetEvents::SetEnabled(bool enabled) {
  switches_.SetEnabled(enabled);
  sampling_.SetEnabled(enabled);
}

RecordReader::Pass TargetEvents::Read() {
  const uint64_t lost_before = reader_.lost_records(RingKind::kTasks);
  const RecordReader::Pass pass = reader_.Read();
  if (reader_.lost_records(RingKind::kTasks) != lost_before) resolver_.MappingsLost();
  return pass;
}

// For a moment both kinds report. A record that comes twice in a row does no harm.
Status TargetEvents::TrackPerCpu() {
  Read();
  followed_.Screen();
  Status status;
  for (const int cpu : cpus_) {
    for (EventSet* events : {&tracking_, &switches_}) status.Update(OpenOnCpu(*events, cpu));
  }

  for (EventSet* events : {&tracking_, &switches_}) {
    events->CloseIf(
        [&](const EventDescriptor& descriptor) { return (descriptor.place.tid >= 0) == status.ok(); });
  }
  if (status.ok()) reader_.ExpectNoTwins();
  return status;
}

Status TargetEvents::SamplePerCpu(uint64_t frequency) {
  SamplingPlan plan = plan_;
  if (frequency != 0) plan.SetFrequency(frequency);
  return ReopenPerCpu(std::move(plan));
}

Status TargetEvents::ReopenPerCpu(SamplingPlan plan) {
  EventSet next(plan.events, RingKind::kSamples, rings_, open_event_);
  next.TakeTurns(TurnsFor(plan, 0));
  for (const int cpu : cpus_) RETURN_IF_ERROR(OpenOnCpu(next, cpu));
  if (!per_cpu_) RETURN_IF_ERROR(TrackPerCpu());
  per_cpu_ = true;
  ReplaceSampling(std::move(next), std::move(plan));
  return OkStatus();
}

void TargetEvents::ReplaceSampling(EventSet next, SamplingPlan plan) {
  next.SetEnabled(sampling_.enabled());
  // The old and the new events are both running now. In each ring, samples of the old count up to where this
  // read ends, and samples of the new after that.
  Read();
  ForgetIds(sampling_.CloseIf([](const EventDescriptor&) { return true; }));
  const std::vector<EventReading> totals = sampling_.Totals();
  for (size_t event = 0; event < totals.size(); ++event) lost_by_earlier_events_[event] += totals[event].lost;
  sampling_ = std::move(next);
  plan_ = std::move(plan);
  reader_.ForgetTwins();
  RegisterNewIds();
}

uint64_t TargetEvents::SampledNanos() const {
  const ReadTally& tally = reader_.tallies()[0];
  return IsClockEvent(plan_.attr(0)) ? tally.period : tally.admitted * plan_.NanosPerSample();
}

std::vector<TaskId> TargetEvents::Tasks() const {
  return scope_.IsTaskTree() ? followed_.Living() : scope_.ListTasks();
}

void TargetEvents::MeasureMultiplexing() {
  if (!plan_.HasHardwareEvents()) return;
  const std::vector<MultiplexMeter::Reading> tracking =
      per_cpu_ ? std::vector<MultiplexMeter::Reading>() : MultiplexMeter::ReadingsOf(tracking_);
  multiplexing_.Add(MultiplexMeter::ReadingsOf(sampling_), tracking);
}

const std::vector<uint64_t>& TargetEvents::LostSamples() {
  if (!reader_.TakeLossSuspected()) return lost_;
  // A LOST record does not say which event lost samples, and is written only when the ring gets another
  // record. Newer kernels keep an exact count.
  const bool exact = plan_.attr(0).read_format & PERF_FORMAT_LOST;
  const std::vector<EventReading> totals = exact ? sampling_.Totals() : std::vector<EventReading>();
  for (size_t event = 0; event < lost_.size(); ++event) {
    lost_[event] =
        exact ? lost_by_earlier_events_[event] + totals[event].lost : reader_.tallies()[event].reported_lost;
  }
  return lost_;
}

}  // namespace ptop
