#include "collector/rings/record_filters.h"

#include <utility>

#include "base/clock.h"
#include "collector/proc/sample_clock.h"

namespace ptop {
namespace {

// A task runs on for a while after its exit record, as it frees its memory.
constexpr uint64_t kFollowedExitGrace = 100 * kNanosPerMilli;
constexpr uint64_t kOwnerVerdictLifetime = 100 * kNanosPerMilli;
constexpr size_t kMostFilterEntries = 1 << 16;

}  // namespace

// The task that ran is its creator.
TaskId ChildOfFork(const RingRecord& record) {
  ByteReader body(record.bytes.subspan(sizeof record.header));
  const int pid = body.Read<int32_t>();
  body.U32();
  return {pid, body.Read<int32_t>()};
}

bool IsExecRecord(const RingRecord& record) {
  return record.header.type == PERF_RECORD_COMM && (record.header.misc & PERF_RECORD_MISC_COMM_EXEC);
}

void FollowedTasks::Add(TaskId task, bool whole_process) {
  Process& process = processes_[task.pid];
  process.whole |= whole_process && follow_new_tasks_;
  process.threads[task.tid] = 0;
  ++turnover_;
}

bool FollowedTasks::Contains(TaskId task) const {
  const auto found = processes_.find(task.pid);
  return found != processes_.end() && (found->second.whole || found->second.threads.contains(task.tid));
}

bool FollowedTasks::Admits(const RingRecord& record) {
  if (turnover_ >= next_search_turnover_) FindMissedExits();
  Forget(record.time);
  const TaskId task{record.pid, record.tid};
  if (record.header.type == PERF_RECORD_SAMPLE) return !screens_ || Contains(task);
  if (record.header.type == PERF_RECORD_FORK) return OnFork(record);
  if (IsExecRecord(record) && (!screens_ || HasProcess(task.pid))) OnExec(record);
  // Any thread may change the mappings of a followed one.
  if (screens_ && !(record.kind == RingKind::kTasks ? HasProcess(task.pid) : Contains(task))) return false;
  if (record.header.type == PERF_RECORD_EXIT) OnExit(record);
  return true;
}

bool FollowedTasks::OnFork(const RingRecord& record) {
  const TaskId child = ChildOfFork(record);
  const bool new_process = child.pid == child.tid;
  if (new_process) processes_.erase(child.pid);
  const bool followed = follow_new_tasks_ && (!screens_ || Contains({record.pid, record.tid}));
  if (followed) Add(child, new_process);
  return followed || HasProcess(child.pid);
}

void FollowedTasks::OnExit(const RingRecord& record) {
  const auto process = processes_.find(record.pid);
  if (process == processes_.end()) return;
  if (!process->second.threads.contains(record.tid)) return;
  Depart({record.pid, record.tid}, record.time);
  if (!screens_ && record.tid == record.pid) ended_.push_back(record.pid);
  ++turnover_;
}

void FollowedTasks::Depart(TaskId task, uint64_t time) {
  processes_[task.pid].threads[task.tid] = time;
  departures_.push_back({task, time});
}

void FollowedTasks::FindMissedExits() {
  const std::vector<TaskId> living = Living();
  for (const TaskId task : living) {
    // Its records up to this moment may not have been read yet.
    if (!IsThreadAlive(task.tid)) Depart(task, SampleClockNanos());
  }
  next_search_turnover_ = turnover_ + kTurnoverBetweenSearches + living.size();
}

// The thread that calls exec takes over the process's number, and is the only one left.
void FollowedTasks::OnExec(const RingRecord& record) {
  processes_[record.pid].threads = {{record.pid, 0}};
  std::erase(ended_, record.pid);
}

void FollowedTasks::Forget(uint64_t now) {
  while (!departures_.empty() && departures_.front().time + kFollowedExitGrace < now) {
    const Departure departure = departures_.front();
    departures_.pop_front();
    const auto process = processes_.find(departure.task.pid);
    if (process == processes_.end()) continue;
    auto& threads = process->second.threads;
    const auto thread = threads.find(departure.task.tid);
    if (thread != threads.end() && thread->second == departure.time) threads.erase(thread);
    if (threads.empty()) processes_.erase(process);
  }
}

std::vector<int> FollowedTasks::Processes() const {
  std::vector<int> pids;
  pids.reserve(processes_.size());
  for (const auto& [pid, process] : processes_) pids.push_back(pid);
  return pids;
}

std::vector<int> FollowedTasks::TakeEnded() { return std::exchange(ended_, {}); }

std::vector<TaskId> FollowedTasks::Living() const {
  std::vector<TaskId> living;
  for (const auto& [pid, process] : processes_) {
    for (const auto& [tid, exit_time] : process.threads) {
      if (exit_time == 0) living.push_back({pid, tid});
    }
  }
  return living;
}

UserFilter::Verdict UserFilter::VerdictOn(int pid, uint64_t time, bool afresh) {
  if (verdicts_.size() > kMostFilterEntries) {
    absl::erase_if(verdicts_, [&](const auto& entry) { return !owner_of_(entry.first); });
    if (verdicts_.size() > kMostFilterEntries / 2) verdicts_.clear();
  }
  Verdict& verdict = verdicts_[pid];
  if (afresh || time >= verdict.valid_until) {
    // One that is gone keeps what it had, or what its parent had.
    if (const std::optional<uid_t> owner = owner_of_(pid)) verdict.owned = *owner == user_;
    verdict.ever_owned |= verdict.owned;
    verdict.valid_until = time + kOwnerVerdictLifetime;
  }
  return verdict;
}

bool UserFilter::Admits(const RingRecord& record) {
  if (record.pid <= 0) return false;
  const Verdict verdict = VerdictOn(record.pid, record.time, IsExecRecord(record));
  if (record.header.type == PERF_RECORD_FORK) {
    const TaskId child = ChildOfFork(record);
    if (child.pid == child.tid) verdicts_[child.pid] = {verdict.owned, verdict.ever_owned};
  }
  return record.kind == RingKind::kTasks ? verdict.ever_owned : verdict.owned;
}

bool TwinFilter::Admits(const RingRecord& record, size_t job) {
  if (choices_.size() > kMostFilterEntries) choices_.clear();
  auto& choices = choices_[record.tid];
  const auto chosen = std::find_if(choices.begin(), choices.end(), [&](const Choice& choice) {
    return choice.ring == record.ring && choice.job == job;
  });
  if (chosen == choices.end()) {
    choices.push_back({record.ring, static_cast<uint32_t>(job), record.id});
  } else if (chosen->id != record.id) {
    return false;
  }
  if (record.header.type == PERF_RECORD_FORK) choices_.erase(ChildOfFork(record).tid);
  return true;
}

}  // namespace ptop
