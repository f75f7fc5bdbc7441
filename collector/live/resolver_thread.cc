#include "collector/live/resolver_thread.h"

#include <sys/eventfd.h>

#include <set>
#include "collector/proc/task_status.h"

namespace ptop {
namespace {

// Beyond this many, reading them all would hold up the first rows. The others are read at their first sample.
constexpr size_t kMostProcessesMetAtOnce = 128;

}  // namespace

ResolverThread::ResolverThread(std::vector<RecordedEvent> events, bool off_cpu, const ResolveOptions& options,
                               ProfileStore& store, size_t queue_capacity)
    : store_(store),
      queue_(queue_capacity),
      decoder_(std::move(events)),
      resolver_(options,
                {.live = true, .arch = HostArch(), .this_machine = true, .stack_tops = &queue_.stack_tops()},
                store),
      ended_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (off_cpu) off_cpu_.emplace(resolver_, [this](int tid) { return blocked_stacks_.Of(tid); });
  latest_.lost.resize(decoder_.events().size());
  latest_.dropped.resize(decoder_.events().size());
}

void ResolverThread::Run() {
  queue_.Consume(decoder_, off_cpu_ ? static_cast<RecordSink&>(*off_cpu_) : resolver_);
}

void ResolverThread::AddId(uint64_t id, size_t event) {
  queue_.Post([this, id, event] { decoder_.AddId(id, event); });
}

void ResolverThread::RemoveId(uint64_t id) {
  queue_.Post([this, id] { decoder_.RemoveId(id); });
}

void ResolverThread::Begin(std::vector<TaskId> tasks, uint64_t time) {
  queue_.Post([this, tasks = std::move(tasks), time] {
    std::set<int> pids;
    for (const TaskId task : tasks) {
      if (pids.size() < kMostProcessesMetAtOnce) pids.insert(task.pid);
      const std::optional<TaskStatus> status = off_cpu_ ? ReadTaskStatus(task.tid) : std::nullopt;
      if (status && status->state != 'R' && !status->exited()) off_cpu_->AddAlreadyBlocked(task, time);
    }
    for (const int pid : pids) resolver_.Meet(pid);
  });
}

void ResolverThread::Pause(uint64_t time) {
  if (off_cpu_) queue_.Post([this, time] { off_cpu_->Credit(time, true); });
}

void ResolverThread::MappingsLost() {
  queue_.Post([this] { resolver_.OnLost(0, 0); });
}

void ResolverThread::Tick() {
  queue_.Post([this] {
    resolver_.Flush();
    ++ticks_;
  });
  queue_.Publish();
}

void ResolverThread::Report(SamplingReport report) {
  queue_.Post([this, report = std::move(report)] { Deliver(report); });
  queue_.Publish();
}

void ResolverThread::Deliver(SamplingReport report) {
  if (off_cpu_) off_cpu_->Credit(report.time, !report.ending.empty());
  if (off_cpu_ && off_cpu_->EstimatedPercent() >= 1) {
    report.notes.push_back(
        fmt::format("the target switches too often to take every stack: the total is exact, but {:.0f}% of "
                    "it is placed by estimate",
                    off_cpu_->EstimatedPercent()));
  }
  for (size_t event = 0; event < report.lost.size(); ++event) {
    report.lost[event] = std::max(report.lost[event], latest_.lost[event]);
    store_.AddCounts(event, {.dropped = report.dropped[event] - latest_.dropped[event],
                             .lost = report.lost[event] - latest_.lost[event]});
  }
  resolver_.Flush();
  ++ticks_;
  {
    const std::lock_guard lock(mutex_);
    latest_ = std::move(report);
    if (!latest_.ending.empty()) eventfd_write(ended_.get(), 1);
  }
  reported_.notify_all();
}

SamplingReport ResolverThread::Await(uint64_t request, std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  reported_.wait_for(lock, patience, [&] { return latest_.request >= request || !latest_.ending.empty(); });
  if (eventfd_t count = 0; !latest_.ending.empty()) eventfd_read(ended_.get(), &count);
  return latest_;
}

}  // namespace ptop
