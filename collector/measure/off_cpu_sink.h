#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "collector/proc/proc_tasks.h"
#include "collector/records/records.h"

namespace ptop {

inline constexpr std::string_view kBlockedBeforeAttach = "[blocked before attach]";
inline constexpr std::string_view kStackNotSampled = "[stack not sampled]";

// Turns context switches into samples whose period is the time from blocking to running again.
//
// Switch records give every block's length, and samples give the stacks of as many as were affordable. A
// thread's short blocks without a stack are shared among its short blocks that have one, in proportion to
// their length; a long one is never guessed at. Resolver thread only. Holds a saved stack for each blocked
// thread, shortened once they take too much together.
class OffCpuSink : public ForwardingSink {
 public:
  // Where a blocked thread is in the kernel, leaf first. May be empty.
  using KernelStackReader = std::function<std::vector<uint64_t>(int tid)>;

  OffCpuSink(RecordSink& next, KernelStackReader kernel_stack_of);
  ~OffCpuSink() override;

  void OnSample(const SampleRecord& sample) override;
  void OnSwitch(const SwitchRecord& change) override;
  void OnFork(const TaskRecord& task) override;
  void OnExit(const TaskRecord& task) override;
  void OnComm(const CommRecord& comm) override;

  void AddAlreadyBlocked(TaskId task, uint64_t since);
  // Passes on the time so far of those that are still blocked. With `last`, it settles all and forgets them.
  void Credit(uint64_t now, bool last);
  // The share of all blocked time whose own stack was not sampled.
  double EstimatedPercent() const;

 private:
  class SavedSample;
  struct Thread {
    int pid = -1;
    uint64_t blocked_since = 0;  // Zero while it runs or waits for a CPU.
    uint64_t exited_at = 0;
    bool idle_since_credit = true;  // None of its short blocks has had a stack since.
    std::unique_ptr<SavedSample> stack;
    // Of its recent short blocks, in nanoseconds.
    double with_stack = 0;
    double without_stack = 0;
    uint64_t unassigned = 0;
  };

  void EndBlock(int tid, Thread& thread, uint64_t now);
  void Emit(const SavedSample& stack, uint64_t nanos, uint64_t now);
  void ForgetExited(uint64_t now);
  void SettleUnassigned(int tid, Thread& thread, uint64_t now);
  std::unique_ptr<SavedSample> Labelled(TaskId task, std::string_view label,
                                        std::vector<uint64_t> kernel_stack);

  KernelStackReader kernel_stack_of_;
  size_t saved_bytes_ = 0;
  absl::flat_hash_map<int, Thread> threads_;
  std::deque<int> exited_;  // Oldest first.
  uint64_t total_nanos_ = 0;
  uint64_t estimated_nanos_ = 0;
};

}  // namespace ptop
