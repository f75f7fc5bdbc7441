#include "collector/live/resolver_thread.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <set>

#include "base/clock.h"
#include "collector/proc/proc_files.h"
#include "collector/proc/sample_clock.h"

namespace ptop {
namespace {

// Beyond this many, reading them all would hold up the first rows. The others are read at their first sample.
constexpr size_t kMostProcessesMetAtOnce = 128;

}  // namespace

ResolverThread::ResolverThread(std::vector<RecordedEvent> events, std::unique_ptr<Measurement> measurement,
                               const ResolveOptions& options, ProfileStore& store, size_t queue_capacity,
                               CopierPort copier)
    : store_(store),
      queue_(queue_capacity),
      decoder_(std::move(events)),
      runtime_link_(std::move(copier)),
      resolver_(options,
                {.live = true,
                 .arch = HostArch(),
                 .this_machine = true,
                 .epoch_offset_nanos = NowNanos(CLOCK_REALTIME) - SampleClockNanos(),
                 .stack_tops = &queue_.stack_tops(),
                 .pinned_files = &queue_.pinned_files(),
                 .runtime_link = &runtime_link_},
                store),
      measurement_(std::move(measurement)),
      ended_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  latest_.lost.resize(decoder_.events().size());
  latest_.dropped.resize(decoder_.events().size());
  latest_.counter_times.resize(decoder_.events().size());
}

void ResolverThread::Run() { queue_.Consume(decoder_, measurement_->SinkBefore(resolver_)); }

void ResolverThread::AddId(uint64_t id, size_t event, uint64_t period) {
  queue_.Post([this, id, event, period] { decoder_.AddId(id, event, period); });
}

void ResolverThread::RemoveId(uint64_t id) {
  queue_.Post([this, id] { decoder_.RemoveId(id); });
}

void ResolverThread::Meet(const std::vector<TaskId>& tasks) {
  std::set<int> pids;
  for (const TaskId task : tasks) {
    if (pids.size() < kMostProcessesMetAtOnce) pids.insert(task.pid);
  }
  for (const int pid : pids) resolver_.Meet(pid);
}

void ResolverThread::Rediscover(int pid) {
  queue_.Post([this, pid] {
    const std::optional<std::string> name = ReadTaskName(pid);
    const ProcessMaps maps = ReadProcessMaps(pid, /*with_data=*/false);
    const uint64_t now = SampleClockNanos();
    resolver_.OnComm({pid, pid, now, name.value_or(fmt::format(":{}", pid)), /*exec=*/true});
    for (MmapRecord& mapping : ParseProcMaps(maps.text, /*with_data=*/false)) {
      mapping.pid = mapping.tid = pid;
      resolver_.OnMmap(mapping);
    }
  });
  queue_.Publish();
}

void ResolverThread::Pause(uint64_t time) {
  measurement_->PassOn(time, true);
  queue_.Post([this, time] { measurement_->Settle(time, true); });
}

void ResolverThread::MappingsLost() {
  queue_.Post([this] { resolver_.DoubtMappings(); });
}

void ResolverThread::MappingsShed(ShedMappings shed) {
  queue_.Post([this, shed = std::move(shed)] { resolver_.OnShed(shed); });
}

void ResolverThread::Tick() {
  queue_.Post([this] {
    measurement_->Tick(SampleClockNanos());
    resolver_.Flush();
    ++ticks_;
  });
  queue_.Publish();
}

void ResolverThread::Report(SamplingReport report) {
  measurement_->PassOn(report.time, !report.ending.empty());
  queue_.Post([this, report = std::move(report)] { Deliver(report); });
  queue_.Publish();
}

void ResolverThread::Deliver(SamplingReport report) {
  for (Note& note : measurement_->Settle(report.time, !report.ending.empty()))
    report.notes.push_back(std::move(note));
  report.cpu_nanos = std::max(report.cpu_nanos, latest_.cpu_nanos);
  report.unsampled_nanos = std::max(report.unsampled_nanos, latest_.unsampled_nanos);
  for (size_t event = 0; event < report.lost.size(); ++event) {
    report.lost[event] = std::max(report.lost[event], latest_.lost[event]);
    store_.AddCounts(event, {.dropped = report.dropped[event] - latest_.dropped[event],
                             .lost = report.lost[event] - latest_.lost[event],
                             .cpu_nanos = report.cpu_nanos - latest_.cpu_nanos,
                             .unsampled_nanos = report.unsampled_nanos - latest_.unsampled_nanos});
  }
  for (size_t event = 0; event < std::min(report.counter_times.size(), store_.events().size()); ++event) {
    CounterTime& time = report.counter_times[event];
    const CounterTime& before = latest_.counter_times[event];
    time = {std::max(time.enabled_nanos, before.enabled_nanos),
            std::max(time.multiplexed_nanos, before.multiplexed_nanos)};
    store_.AddCounts(event, {.enabled_nanos = time.enabled_nanos - before.enabled_nanos,
                             .multiplexed_nanos = time.multiplexed_nanos - before.multiplexed_nanos});
  }
  resolver_.Flush();
  ++ticks_;
  {
    const std::lock_guard lock(mutex_);
    if (new_needs_) resolver_.SetNeeds(*std::exchange(new_needs_, {}));
    latest_ = std::move(report);
    if (!latest_.ending.empty()) eventfd_write(ended_.get(), 1);
  }
  reported_.notify_all();
}

void ResolverThread::SetNeeds(const Needs& needs) {
  const std::lock_guard lock(mutex_);
  new_needs_ = needs;
}

SamplingReport ResolverThread::Await(uint64_t request, std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  reported_.wait_for(lock, patience, [&] { return latest_.request >= request || !latest_.ending.empty(); });
  if (eventfd_t count = 0; !latest_.ending.empty()) eventfd_read(ended_.get(), &count);
  return latest_;
}

}  // namespace ptop
