#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <tuple>
#include <vector>

#include "base/unique_fd.h"
#include "collector/runtimes/copy/copier_program.h"

namespace ptop {

// What the runtimes and the stack planner, on the resolver thread, ask of sampling, on the reader thread.
class RuntimeLink {
 public:
  // What sampling events must do.
  struct Demands {
    int program_fd = -1;     // The BPF program to attach. It is loaded for the first plan.
    int stack_ring_fd = -1;  // Where it writes what it copies of stacks.
    bool wake_at_each_sample = false;

    bool operator==(const Demands&) const = default;
  };
  // The plan stays until the last of these for its address space has gone.
  using PlanHold = std::shared_ptr<void>;

  explicit RuntimeLink(CopierPort port);

  // Resolver thread.
  // Null if BPF cannot be used; copier_error says why.
  PlanHold SetPlan(const AddressSpaceKey& key, const CopyPlan& plan);
  int copier_error() const { return copier_error_; }
  void SetStackPlan(uint64_t region, const StackPlan& plan);
  void EraseStackPlan(uint64_t region);
  // Not zero once it has turned out that stacks cannot be copied.
  int stack_copy_error() const { return stack_copy_error_; }
  // Resolver thread.
  void SetWakeAtEachSample(bool wake);
  // While there is any runtime, samples must not wait long: what they point to may be freed.
  void SetHasRuntimes(bool has) { has_runtimes_ = has; }
  // A runtime is about to start, so the next few ticks should come soon.
  void Hurry() const;

  // Reader thread.
  // Readable when the demands may have changed, or after Hurry.
  int wake_fd() const { return wake_.get(); }
  bool TakeWake() const;
  // Likewise while stacks are copied, as those that were cut often come in numbers.
  bool wants_samples_soon() const { return has_runtimes_ || has_stack_plans_; }
  Demands demands() const;
  // Gives errno, or zero.
  int SetOutput(int cpu, int event_fd);
  // When the program cannot be attached: runtimes fall back as if it could not be loaded.
  void GiveUpCopier(int error) { copier_error_ = stack_copy_error_ = error; }

 private:
  int Ask(const CopierRequest& request);
  // Gives errno, or zero.
  int Load(CopierRequest::Kind kind);

  // Loading takes a while, and the reader must not wait for it to learn the demands.
  std::mutex port_mutex_;
  CopierPort port_;
  mutable std::mutex mutex_;
  // The last is in use. An earlier one stays open, so that its number cannot come back.
  std::vector<UniqueFd> programs_;
  UniqueFd stack_ring_;
  bool copies_lists_ = false;
  std::set<uint64_t> stack_regions_;
  std::map<std::tuple<uint64_t, uint64_t, uint64_t>, std::weak_ptr<void>> holds_;
  const UniqueFd wake_;
  std::atomic<int> copier_error_ = 0;
  std::atomic<int> stack_copy_error_ = 0;
  std::atomic<bool> has_runtimes_ = false;
  std::atomic<bool> has_stack_plans_ = false;
  std::atomic<bool> wake_at_each_sample_ = false;
};

}  // namespace ptop
