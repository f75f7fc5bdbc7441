#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "base/cut_reason.h"
#include "base/note.h"
#include "collector/records/records.h"
#include "collector/runtimes/copy/stack_plan.h"
#include "collector/unwind/stack_walk.h"

namespace ptop {

class RuntimeLink;

// Has the BPF program copy more of the stacks that were seen to be cut, and then no more than their walks
// turn out to need. A plan that is wrong can only copy too much or too little: every byte comes with its
// address. Resolver thread only.
class StackPlanner {
 public:
  // How a sample's walk ended.
  struct Walked {
    uint64_t sp = 0;
    uint64_t outermost_sp = 0;
    std::optional<StackSwitch> stack_switch;
    CutReason cut = CutReason::kNotCut;
  };

  // Without a link it only tells reasons.
  explicit StackPlanner(RuntimeLink* link) : link_(link) {}

  // Lets `dump` reach what was copied besides, until the next call.
  void Join(const CopiedStack& more, StackDump& dump);
  static bool Concerns(const SampleRecord& sample, CutReason cut) {
    return cut == CutReason::kDumpEnded || cut == CutReason::kOtherStack || sample.more_stack;
  }
  // For such a sample. Gives the reason for its cut more exactly than the walk can.
  CutReason Learn(const SampleRecord& sample, const Walked& walked);
  // About once a second: drops the plans that no walk has needed for a minute. `samples` are all so far.
  std::optional<Note> KeepHouse(uint64_t now, uint64_t samples);

 private:
  struct Region {
    StackPlan plan{};
    uint64_t changed_at = 0;  // Earlier samples were taken under another plan.
    uint64_t needed_at = 0;
    uint64_t root = 0;
    uint64_t deepest = 0;
    bool has_many_stacks = false;
  };

  CutReason WidenOwnStack(const SampleRecord& sample, const Walked& walked);
  CutReason AddSwitch(const SampleRecord& sample, const Walked& walked);
  void Narrow(const SampleRecord& sample, const Walked& walked);
  // Null if there can be no plan.
  Region* RegionNumbered(uint64_t number, uint64_t time);
  void Publish(uint64_t number, Region& region, const StackPlan& plan);

  RuntimeLink* const link_;
  absl::flat_hash_map<uint64_t, Region> regions_;
  std::vector<StackDump> parts_;
  uint64_t uncopied_ = 0;  // Samples that were cut because the program cannot be used.
};

}  // namespace ptop
