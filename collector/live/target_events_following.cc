// How TargetEvents keeps up as CPUs, cgroups and processes come and go.
#include <absl/container/flat_hash_set.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/files.h"
#include "base/safe_text.h"
#include "collector/live/target_events.h"
#include "collector/proc/process_stat.h"
#include "collector/target/cgroups.h"

namespace ptop {

// Going offline stops a CPU's events for good, even if it is back by the time that we look.
bool TargetEvents::HasLostItsEvents(int cpu) {
  if (!per_cpu_ || rings_.TakeActivity(cpu)) return false;
  for (const EventDescriptor& sentinel : sentinels_.descriptors()) {
    if (sentinel.place.cpu != cpu) continue;
    const uint64_t first = sentinels_.Read(sentinel).running_nanos;
    return sentinels_.Read(sentinel).running_nanos == first;
  }
  return false;
}

void TargetEvents::CloseCpu(int cpu) {
  Close([&](const EventDescriptor& descriptor) {
    return descriptor.place.cpu == cpu && descriptor.place.tid < 0;
  });
  cpus_.erase(cpu);
}

// A service that restarts gets a new cgroup of the same name, which the old one's events do not see.
Status TargetEvents::FollowCgroups() {
  Status outcome;
  for (Scope::Cgroup& cgroup : scope_.cgroups) {
    if (ReopenIfReplaced(cgroup)) {
      for (const int cpu : std::set(cpus_)) CloseCpu(cpu);
    }
    if (!cgroup.fd.valid())
      outcome =
          Failure("the cgroup {} is gone; sampling resumes if it comes back", SafeText(cgroup.directory));
  }
  return outcome;
}

Status TargetEvents::FollowCpus() {
  const std::vector<int> online = scope_.WantedOf(online_.Read());
  for (const int cpu : std::set(cpus_)) {
    if (!std::binary_search(online.begin(), online.end(), cpu) || HasLostItsEvents(cpu)) CloseCpu(cpu);
  }
  Status outcome;
  for (const int cpu : online) {
    if (cpus_.contains(cpu)) continue;
    const Status status = OpenCpu(cpu);
    RegisterNewIds();
    if (!status.ok()) {
      CloseCpu(cpu);
      outcome = Failure("CPU {} is not sampled: {}", cpu, MessageOf(status));
    }
    // Its processes may have mapped files meanwhile.
    if (status.ok() && per_cpu_) resolver_.MappingsLost();
  }
  return outcome;
}

// Those of the user that were not started by one that we follow, as at a new login.
Status TargetEvents::FollowNewProcesses() {
  if (scope_.kind != Scope::Kind::kUser || per_cpu_ || !scope_.inherit) return OkStatus();
  absl::flat_hash_set<int> living = {-1};
  for (const TaskId task : followed_.Living()) living.insert(task.tid);
  Close([&](const EventDescriptor& descriptor) {
    return !living.contains(descriptor.place.tid) && HasEventEnded(descriptor);
  });
  const std::vector<int> pids = NumberedEntries("/proc");
  Read();
  Status outcome;
  for (const int pid : pids) {
    if (followed_.HasProcess(pid) || pid == getpid() || ProcessOwner(pid) != scope_.user) continue;
    reader_.ExpectTwins();
    for (const TaskId task : ThreadsOf(pid)) outcome.Update(OpenTask(task, task_cpus_));
  }
  RegisterNewIds();
  return outcome;
}

std::vector<int> TargetEvents::TakeEscaped() {
  std::vector<int> pids = followed_.TakeEnded();
  // The end of one that was named leaves no time to be sampled.
  for (const int pid : pids) ended_processes_ += !scope_.Names({pid, pid});
  std::erase_if(pids,
                [](int pid) { return ReadProcessStat(pid).value_or(ProcessStat{.exiting = true}).exiting; });
  for (const int pid : std::exchange(refused_, {})) pids.push_back(pid);
  escaped_processes_ += pids.size();
  unmetered_.insert(unmetered_.end(), pids.begin(), pids.end());
  return pids;
}

std::vector<int> TargetEvents::TakeProcessesToMeter() {
  std::vector<int> pids = followed_.Processes();
  pids.insert(pids.end(), unmetered_.begin(), unmetered_.end());
  unmetered_.clear();
  return pids;
}

void TargetEvents::Recapture(int pid) {
  std::vector<int> pids = scope_.inherit ? DescendantsOf({pid}) : std::vector<int>();
  std::erase_if(pids, [&](int each) { return followed_.HasProcess(each); });
  pids.push_back(pid);
  for (const int each : pids) {
    for (const TaskId task : ThreadsOf(each)) followed_.Add(task, true);
  }
  resolver_.Rediscover(pid);
}

}  // namespace ptop
