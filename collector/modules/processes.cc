#include "collector/modules/processes.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <vector>

#include "base/clock.h"
#include "collector/proc/proc_files.h"
#include "collector/proc/sample_clock.h"

namespace ptop {
namespace {

// A task is still sampled while it finishes exiting, and freeing a large address space takes seconds.
constexpr uint64_t kExitGraceNanos = 2 * kNanosPerSecond;
constexpr size_t kMaxExitedThreads = 4096;
constexpr uint64_t kSilenceNanos = 300 * kNanosPerSecond;

// There, every task outside the namespace has the id 0, as the idle task has.
bool IsInPidNamespace() {
  constexpr ino_t kInitialNamespace = 0xeffffffc;
  struct stat own {};
  return stat("/proc/self/ns/pid", &own) == 0 && own.st_ino != kInitialNamespace;
}

}  // namespace

Thread& Processes::ThreadOf(int pid, int tid, uint64_t time) {
  Thread& thread = threads_[tid];
  // The kernel reports -1 for a task that has given up its ids.
  if (!thread.process || (thread.process->pid != pid && pid != -1)) {
    thread = {.process = ProcessOf(pid)};
    thread.name = live_ && tid == pid ? thread.process->name : CachedName(FirstNameOf(tid));
  }
  thread.last_seen = time;
  if (thread.process->proc_tid_exited && !thread.exited_at) {
    thread.process->proc_tid = tid;
    thread.process->proc_tid_exited = false;
  }
  return thread;
}

std::shared_ptr<Process> Processes::ProcessOf(int pid) {
  if (std::shared_ptr<Process> known = processes_[pid].lock()) return known;
  std::shared_ptr<Process> process = NewProcess(pid);
  process->name = CachedName(FirstNameOf(pid));
  RereadMaps(*process, UINT64_MAX, /*replace=*/true);
  return process;
}

std::shared_ptr<Process> Processes::NewProcess(int pid) {
  auto process = std::make_shared<Process>(pid);
  processes_[pid] = process;
  return process;
}

std::string Processes::FirstNameOf(int tid) const {
  if (tid == 0) return live_ && IsInPidNamespace() ? "[outside]" : "swapper";
  return (live_ ? ReadTaskName(tid) : std::nullopt).value_or(fmt::format(":{}", tid));
}

void Processes::RereadMaps(Process& process, uint64_t time, bool replace) {
  if (!live_ || process.pid <= 0 || time < process.maps_read_at + kNanosPerSecond) return;
  process.maps_read_at = SampleClockNanos();
  process.maps_in_doubt = process.maps_in_doubt && !replace;
  const ProcessMaps maps = ReadProcessMaps(process.pid);
  process.proc_tid = maps.tid;
  for (const MmapRecord& record : ParseProcMaps(maps.text, with_data_)) {
    const RuntimeAddress end = record.start + record.length;
    const Mapping* known = process.maps().Find(record.start);
    const bool same = known != nullptr && known->file->path == record.path && known->end >= end &&
                      known->start - record.start == known->offset - record.offset;
    const bool vacant = known == nullptr && process.maps().Find(end - 1) == nullptr;
    if (vacant || (replace && !same)) AddMapping(process, record);
  }
}

void Processes::AddMapping(Process& process, const MmapRecord& record) {
  const Mapping mapping = Mapping::Of(record);
  process.maps_.Insert(mapping);
  on_mapping_(process, mapping);
}

void Processes::OnComm(const CommRecord& comm) {
  if (comm.exec) {
    const std::shared_ptr<Process> before = processes_[comm.pid].lock();
    Thread& thread = threads_[comm.tid] = {.process = NewProcess(comm.pid)};
    if (before) thread.process->parent_pid = before->parent_pid;
  }
  Thread& thread = ThreadOf(comm.pid, comm.tid, comm.time);
  thread.name = CachedName(std::string(comm.comm));
  if (comm.tid == comm.pid) thread.process->name = thread.name;
}

void Processes::OnFork(const TaskRecord& task) {
  if (task.synthesized) {
    ThreadOf(task.pid, task.tid, task.time);
    return;
  }
  const Thread parent = ThreadOf(task.parent_pid, task.parent_tid, task.time);
  Thread child{.name = parent.name, .last_seen = task.time};
  if (parent.name.text() == fmt::format(":{}", task.parent_tid))
    child.name = CachedName(FirstNameOf(task.tid));
  if (task.pid != task.tid) {
    child.process = ProcessOf(task.pid);
  } else {
    child.process = NewProcess(task.pid);
    child.process->parent_pid = task.parent_pid;
    child.process->name = child.name;
    child.process->maps_ = parent.process->maps_;
    child.process->runtime = parent.process->runtime;
    child.process->maps_in_doubt = parent.process->maps_in_doubt || parent.process->maps().empty();
  }
  threads_[task.tid] = std::move(child);
}

void Processes::OnExit(const TaskRecord& task) {
  if (const auto thread = threads_.find(task.tid); thread != threads_.end()) {
    thread->second.exited_at = task.time;
    Process& process = *thread->second.process;
    process.proc_tid_exited = process.proc_tid_exited || process.proc_tid == task.tid;
    exits_.push_back({task.tid, task.time});
  }
  while (!exits_.empty() &&
         (exits_.size() > kMaxExitedThreads || exits_.front().time + kExitGraceNanos < task.time)) {
    // The id may belong to a new thread by now.
    const auto thread = threads_.find(exits_.front().tid);
    if (thread != threads_.end() && thread->second.exited_at == exits_.front().time) Drop(thread->first);
    exits_.pop_front();
  }
}

void Processes::Drop(int tid) {
  const int pid = threads_[tid].process->pid;
  threads_.erase(tid);
  if (processes_[pid].expired()) processes_.erase(pid);
}

void Processes::OnLost() {
  ForEach([](Process& process) { process.maps_in_doubt = true; });
}

void Processes::DropSilent(uint64_t now) {
  if (now < last_sweep_ + kExitGraceNanos * 5) return;
  last_sweep_ = now;
  std::vector<int> silent;
  for (const auto& [tid, thread] : threads_) {
    if (thread.last_seen + (thread.exited_at ? kExitGraceNanos * 5 : kSilenceNanos) < now)
      silent.push_back(tid);
  }
  for (const int tid : silent) Drop(tid);
  absl::erase_if(processes_, [](const auto& entry) { return entry.second.expired(); });
}

void Processes::ForgetIds() {
  for (auto& [tid, thread] : threads_) {
    thread.name.ForgetId();
    thread.process->name.ForgetId();
    if (thread.process->cgroup) thread.process->cgroup->ForgetId();
  }
}

}  // namespace ptop
