#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "base/unique_fd.h"
#include "collector/runtimes/copy/copier_program.h"

namespace ptop {

// What the runtimes, on the resolver thread, ask of sampling, on the reader thread.
class RuntimeLink {
 public:
  // What sampling events must do.
  struct Demands {
    int program_fd = -1;  // The BPF program to attach. It is loaded when the first runtime asks.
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
  void SetWakeAtEachSample(bool wake);
  // While there is any runtime, samples must not wait long: what they point to may be freed.
  void SetHasRuntimes(bool has) { has_runtimes_ = has; }
  // A runtime is about to start, so the next few ticks should come soon.
  void Hurry() const;

  // Reader thread.
  // Readable when the demands may have changed, or after Hurry.
  int wake_fd() const { return wake_.get(); }
  bool TakeWake() const;
  bool has_runtimes() const { return has_runtimes_; }
  Demands demands() const;
  // Gives errno, or zero.
  int SetOutput(int cpu, int event_fd);
  // When the program cannot be attached: runtimes fall back as if it could not be loaded.
  void GiveUpCopier(int error) { copier_error_ = error; }

 private:
  mutable std::mutex mutex_;
  CopierPort port_;
  UniqueFd program_;
  std::map<std::tuple<uint64_t, uint64_t, uint64_t>, std::weak_ptr<void>> holds_;
  const UniqueFd wake_;
  std::atomic<int> copier_error_ = 0;
  std::atomic<bool> has_runtimes_ = false;
  std::atomic<bool> wake_at_each_sample_ = false;
};

}  // namespace ptop
