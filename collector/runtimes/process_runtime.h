#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "collector/modules/module_catalog.h"
#include "collector/modules/processes.h"
#include "collector/records/records.h"
#include "collector/runtimes/language_names.h"
#include "collector/runtimes/proc_memory.h"
#include "collector/runtimes/runtime.h"
#include "collector/runtimes/runtime_link.h"

namespace ptop {

// One process's runtime, from the mapping that may hold it until the process goes, with all that it needs of
// that process. Resolver thread only.
class ProcessRuntime final : private RuntimeHost {
 public:
  enum class State {
    kUnexamined,
    kStarting,
    kRunning,
    kAbsent,   // The file holds no runtime after all.
    kGone,     // The process ended before its memory was opened.
    kRefused,  // See note().
  };

  ProcessRuntime(const RuntimeKind& kind, Mapping mapping, int pid, RuntimeLink& link)
      : kind_(kind), mapping_(std::move(mapping)), pid_(pid), link_(link), origin_{kind.language} {}

  // The same file, for a child of the process.
  std::shared_ptr<ProcessRuntime> ForFork(int pid) const {
    return std::make_shared<ProcessRuntime>(kind_, mapping_, pid, link_);
  }
  // Moves on from kUnexamined or kStarting, if it can. `time` is on the sample clock.
  void Advance(Process& process, ModuleCatalog& catalog, uint64_t time);
  void Refuse(const Process& process, const std::string& why);
  // Before the runtime sees each sample. `is_instant` if the sample stands for the moment of its time.
  void BeginSample(const SampleRecord& sample, bool is_instant);

  bool IsOf(const Mapping& mapping) const { return mapping.file == mapping_.file; }
  int pid() const { return pid_; }
  State state() const { return state_; }
  Runtime* runtime() const { return runtime_.get(); }
  const LanguageNames::Origin& origin() const { return origin_; }
  // Whether it has lately read frames from outside, for want of BPF.
  bool copies_late(uint64_t now) const {
    return copied_late_at_ != 0 && now < copied_late_at_ + 10 * kNanosPerSecond;
  }
  // Why it gives no frames, or inexact ones. Empty if all is well.
  const std::string& note() const { return note_; }
  uint64_t samples() const { return samples_; }

 private:
  ProcessMemory& memory() override { return memory_; }
  Arch arch() const override { return HostArch(); }
  bool CopyAtEachSample(const CopyPlan& plan) override;
  bool copies_at_each_sample() const override {
    return sample_blocked_turn_ == 0 && plan_ && link_.copier_error() == 0;
  }
  int inner_tid() override;
  std::optional<uint64_t> PthreadAnchor(bool of_first_thread) override;
  uint64_t sample_age() const override;
  const CopiedLists* CopyNow(const CopyPlan& plan, uint64_t thread_pointer) override;
  void Examine(Process& process, ModuleCatalog& catalog);

  const RuntimeKind& kind_;
  const Mapping mapping_;
  const int pid_;
  RuntimeLink& link_;
  State state_ = State::kUnexamined;
  uint64_t next_try_ = 0;
  uint64_t tries_ = 0;
  std::string note_;
  ProcMemory memory_;
  std::optional<AddressSpaceKey> key_;
  RuntimeLink::PlanHold plan_;
  std::shared_ptr<CodeInspector> sources_;
  LanguageNames::Origin origin_;
  absl::flat_hash_map<int, int> inner_tids_;

  uint64_t samples_ = 0;
  int sample_tid_ = -1;
  uint64_t sample_time_ = 0;
  bool sample_is_instant_ = false;
  uint64_t sample_blocked_turn_ = 0;
  uint64_t copied_late_at_ = 0;
  std::vector<CopiedNode> late_nodes_;
  CopiedLists late_lists_;

  std::unique_ptr<Runtime> runtime_;  // Last, as it refers to the others.
};

}  // namespace ptop
