#include "collector/modules/processes.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "collector/modules/moved_text.h"
#include "collector/proc/proc_files.h"
#include "collector/proc/sample_clock.h"

namespace ptop {
namespace {

// A task is still sampled while it finishes exiting, and freeing a large address space takes seconds.
constexpr uint64_t kExitGraceNanos = 2 * kNanosPerSecond;
// All tasks outside a pid namespace share this id, so none of their names or mappings can be given to it.
constexpr int kIdleOrOutside = 0;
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
  if (live_ && pid > 0) {
    process->maps_in_doubt = true;
    ReadMaps(*process, Chore::kLookAhead);
  }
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

void Processes::RereadMaps(Process& process, uint64_t time) {
  if (!live_ || process.pid <= 0 || time < process.maps_read_at + kNanosPerSecond) return;
  // The lost record may have been that of an exec.
  if (const auto name = process.maps_in_doubt ? ReadTaskName(process.pid) : std::nullopt) {
    process.name = CachedName(*name);
    const auto leader = threads_.find(process.pid);
    if (leader != threads_.end() && leader->second.process.get() == &process)
      leader->second.name = process.name;
  }
  ReadMaps(process, process.maps_read_at == 0 ? Chore::kNameSample : Chore::kRereadMaps);
}

void Processes::ReadMaps(Process& process, Chore chore) {
  const WorkBudget::Permit permit = budget_.Ask(process, chore);
  if (!permit && chore == Chore::kLookAhead) return;
  process.maps_read_at = SampleClockNanos();
  if (!permit) return budget_.CountRefusal(process);
  const bool replace = std::exchange(process.maps_in_doubt, false);
  process.maps_have_holes = false;
  const ProcessMaps maps = ReadProcessMaps(process.pid, with_data_);
  process.proc_tid = maps.tid;
  const std::vector<MmapRecord> records = ParseProcMaps(maps.text, /*with_data=*/true);
  for (size_t index = 0; index < records.size(); ++index) {
    const MmapRecord& record = records[index];
    if (!record.executable && !with_data_) continue;
    const RuntimeAddress end = record.start + record.length;
    const Mapping* known = process.maps().Find(record.start);
    const bool same = known != nullptr && known->file->path == record.path && known->end >= end &&
                      known->start - record.start == known->offset - record.offset;
    const bool vacant = known == nullptr && process.maps().Find(end - 1) == nullptr;
    if (!vacant && (same || !replace)) continue;
    // Libraries come late in the list, so room is kept for them.
    if (process.added_bytes_ < (record.inode != 0 ? kMostOwnMappingBytes : kMostOwnMappingBytes / 4 * 3)) {
      const size_t first = index - (index != 0), last = std::min(index + 2, records.size());
      Insert(process, record, std::span(records).subspan(first, last - first));
    } else {
      budget_.CountShedMappings(process, 1);
    }
  }
  LimitAllMappings();
}

Mapping Processes::OrMovedText(Process& process, Mapping mapping, std::span<const MmapRecord> beside) const {
  if (!moved_text_ || !MayHoldMovedText(mapping)) return mapping;
  std::vector<Mapping> parts;
  const auto consider = [&](const Mapping& part) {
    const bool is_other_file =
        part.file->path.starts_with('/') && !MayHoldMovedText(part) && !part.file->generated;
    if (is_other_file && part.start <= mapping.end && part.end >= mapping.start &&
        (parts.empty() || parts.back().start != part.start))
      parts.push_back(part);
  };
  const RuntimeAddress middle = mapping.start + (mapping.end - mapping.start) / 2;
  for (const RuntimeAddress address : {mapping.start, middle, mapping.end - 1}) {
    if (const Mapping* const covered = process.maps().Find(address)) consider(*covered);
  }
  for (const MmapRecord& neighbour : beside) {
    if (neighbour.inode != 0) consider(Mapping::Of(neighbour));
  }
  for (const Mapping& part : parts) {
    if (std::optional<Mapping> text = moved_text_(process, mapping, part)) return *std::move(text);
  }
  return mapping;
}

void Processes::Insert(Process& process, const MmapRecord& record, std::span<const MmapRecord> beside) {
  const Mapping mapping = OrMovedText(process, Mapping::Of(record), beside);
  process.maps_.Insert(mapping);
  process.added_bytes_ += mapping.file->memory.bytes();
  on_mapping_(process, mapping);
}

// The kernel does not report munmap, so the mappings of a process that keeps mapping new addresses need a
// limit.
void Processes::AddMapping(Process& process, const MmapRecord& record) {
  if (process.pid == kIdleOrOutside) return;
  Insert(process, record);
  if (!live_) return;
  if (process.added_bytes_ > kMostOwnMappingBytes) {
    const size_t gone = process.maps_.Thin(kMostOwnMappingBytes / 2);
    process.added_bytes_ = kMostOwnMappingBytes / 2;
    process.maps_have_holes |= gone != 0;
    budget_.CountShedMappings(process, gone);
  }
  LimitAllMappings();
}

// The greedy give way first, and then the longest silent.
void Processes::LimitAllMappings() {
  if (MappingMemory::total() <= limit_mappings_at_) return;
  absl::flat_hash_map<Process*, uint64_t> last_seen;
  for (const auto& [tid, thread] : threads_) {
    if (!thread.process || thread.process->maps().empty()) continue;
    uint64_t& latest = last_seen[thread.process.get()];
    if (thread.process->added_bytes_ < kMostOwnMappingBytes / 16) latest = std::max(latest, thread.last_seen);
  }
  std::vector<std::pair<Process*, uint64_t>> order(last_seen.begin(), last_seen.end());
  std::sort(order.begin(), order.end(), [](const auto& a, const auto& b) { return a.second < b.second; });
  for (const auto& [process, seen] : order) {
    if (MappingMemory::total() <= kMostMappingBytes / 4 * 3) break;
    process->maps_ = {};
    process->added_bytes_ = 0;
    process->maps_in_doubt = true;
  }
  // Another resolver may hold the rest.
  limit_mappings_at_ = std::max(kMostMappingBytes, MappingMemory::total() + kMostMappingBytes / 4);
}

void Processes::LimitThreads() {
  if (!live_ || threads_.size() < kMostThreads) return;
  std::vector<std::pair<uint64_t, int>> order;
  order.reserve(threads_.size());
  for (const auto& [tid, thread] : threads_) order.emplace_back(thread.last_seen, tid);
  const auto last = order.end() - kMostThreads / 4 * 3;
  std::nth_element(order.begin(), last, order.end());
  for (auto silent = order.begin(); silent != last; ++silent) Drop(silent->second);
}

void Processes::OnShed(const ShedMappings& shed) {
  const auto known = processes_.find(shed.pid);
  const std::shared_ptr<Process> process = known != processes_.end() ? known->second.lock() : nullptr;
  if (!process) return;
  for (const auto& [start, end, anonymous] : shed.ranges)
    anonymous ? process->maps_.EraseFiles(start, end) : process->maps_.Erase(start, end);
  process->maps_have_holes = true;
  budget_.CountShedMappings(*process, shed.count);
}

void Processes::OnComm(const CommRecord& comm) {
  if (comm.pid == kIdleOrOutside) return;
  LimitThreads();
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
  LimitThreads();
  if (task.synthesized) {
    ThreadOf(task.pid, task.tid, task.time);
    return;
  }
  const Thread parent = ThreadOf(task.parent_pid, task.parent_tid, task.time);
  Thread child{.name = parent.name, .last_seen = task.time};
  if (parent.name.text().starts_with(':') && parent.name.text() == fmt::format(":{}", task.parent_tid))
    child.name = CachedName(FirstNameOf(task.tid));
  if (task.pid != task.tid) {
    child.process = ProcessOf(task.pid);
  } else {
    child.process = NewProcess(task.pid);
    child.process->parent_pid = task.parent_pid;
    child.process->name = child.name;
    child.process->command_line = parent.process->command_line;
    child.process->maps_ = parent.process->maps_;
    child.process->maps_have_holes = parent.process->maps_have_holes;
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
  LimitThreads();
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
    if (thread.process->command_line) thread.process->command_line->ForgetId();
  }
}

}  // namespace ptop
