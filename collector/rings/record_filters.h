#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <sys/types.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "collector/proc/proc_tasks.h"
#include "collector/records/ring.h"

namespace ptop {

TaskId ChildOfFork(const RingRecord& record);
bool IsExecRecord(const RingRecord& record);

// These see the records of samples, mappings, names, forks, exits and switches in time order, on the reader
// thread.

// The target's tasks, kept up by fork and exit records. Holds the living ones and those that just exited.
class FollowedTasks {
 public:
  explicit FollowedTasks(bool follow_new_tasks) : follow_new_tasks_(follow_new_tasks) {}

  // With `whole_process`, threads whose birth was missed count too.
  void Add(TaskId task, bool whole_process);
  // Per-CPU events see every task; per-task events need no screening.
  void Screen() { screens_ = true; }
  bool Admits(const RingRecord& record);

  bool HasProcess(int pid) const { return processes_.contains(pid); }
  std::vector<int> Processes() const;
  std::vector<TaskId> Living() const;
  // Until it screens: the processes whose main thread has had an exit record since the last call.
  std::vector<int> TakeEnded();
  // Tasks added, born or ended so far.
  uint64_t turnover() const { return turnover_; }

 private:
  static constexpr uint64_t kTurnoverBetweenSearches = 16384;

  struct Process {
    bool whole = false;
    absl::flat_hash_map<int, uint64_t> threads;  // When each exited; zero while it lives.
  };
  struct Departure {
    TaskId task;
    uint64_t time = 0;
  };

  bool Contains(TaskId task) const;
  bool OnFork(const RingRecord& record);
  void OnExit(const RingRecord& record);
  void OnExec(const RingRecord& record);
  void Depart(TaskId task, uint64_t time);
  // An exit record is lost with the rest when a ring overflows. This looks in /proc, once for each few
  // thousand tasks.
  void FindMissedExits();
  void Forget(uint64_t now);

  const bool follow_new_tasks_;
  bool screens_ = false;
  absl::flat_hash_map<int, Process> processes_;
  std::deque<Departure> departures_;
  std::vector<int> ended_;
  uint64_t turnover_ = 0;
  uint64_t next_search_turnover_ = kTurnoverBetweenSearches;
};

// Picks one user's processes out of the whole machine's. A process can change its user without a record,
// so each is looked up again at exec and now and then. Holds a bounded number of answers.
class UserFilter {
 public:
  using OwnerLookup = std::function<std::optional<uid_t>(int pid)>;

  explicit UserFilter(uid_t user, OwnerLookup owner_of = ProcessOwner)
      : user_(user), owner_of_(std::move(owner_of)) {}

  bool Admits(const RingRecord& record);

 private:
  struct Verdict {
    bool owned = false;
    bool ever_owned = false;  // The resolver knows it, and must see its mappings change.
    uint64_t valid_until = 0;
  };

  Verdict VerdictOn(int pid, uint64_t time, bool afresh);

  const uid_t user_;
  OwnerLookup owner_of_;
  absl::flat_hash_map<int, Verdict> verdicts_;
};

// A thread that starts during an attach may both inherit events and get its own, and would be sampled twice.
// For each thread and event, this keeps only the copy whose record arrives first. Holds a bounded number of
// threads.
class TwinFilter {
 public:
  // Events that take turns each do a job of their own.
  bool Admits(const RingRecord& record, size_t job);

 private:
  struct Choice {
    uint32_t ring;
    uint32_t job;
    uint64_t id;
  };

  absl::flat_hash_map<int, absl::InlinedVector<Choice, 4>> choices_;
};

}  // namespace ptop
