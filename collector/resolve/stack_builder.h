#pragma once

#include <deque>
#include <span>
#include <vector>

#include "collector/modules/code_map.h"
#include "collector/modules/kernel_module.h"
#include "collector/modules/resolve_options.h"
#include "collector/records/records.h"
#include "collector/resolve/skid.h"
#include "collector/runtimes/runtimes.h"

namespace ptop {

Level LevelOf(uint16_t cpu_mode);

// Puts a sample's stack together: the sampled instruction, the kernel's chain, then the user stack from
// whichever of the dump, the kernel's walk and the branch records the sample has. Resolver thread only.
class StackBuilder {
 public:
  struct Stack {
    CallStack frames;  // Valid until the next Build.
    ElfAddress instruction;
    CutReason cut = CutReason::kNotCut;
    bool unverified = false;  // A runtime's frame in it is unknown.
  };

  StackBuilder(const ModuleEnvironment& environment, const ResolveOptions& options,
               const RecordOrigin& origin, KernelModule& kernel, Runtimes& runtimes);

  Stack Build(const SampleRecord& sample, Process& process, CodeMap& code);
  // For an address of a branch, which may be the process's or the kernel's whatever the sample's level.
  FrameId CodeFrameAt(RuntimeAddress address, CodeMap& code);
  FrameId DataFrameAt(RuntimeAddress address, CodeMap& code);
  void ForgetNames();
  uint64_t libunwind_steps() const { return libunwind_steps_; }

 private:
  ElfAddress AddLeaf(const SampleRecord& sample, Process& process, CodeMap& code);
  // For a sample with no user stack, as without -g or under overload. False if its leaf is not user code.
  bool WalkLeafAlone(const SampleRecord& sample, CodeMap& code);
  // In place of the user frames, which are the last of `frames_`.
  void AddRuntimeFrames(const SampleRecord& sample, const Process& process, Stack& stack);
  // False if a precise event's callers are not known.
  bool AddKernelStack(const SampleRecord& sample, CodeMap& code);
  CutReason AddUserStack(const SampleRecord& sample, std::span<const uint64_t> chain, CodeMap& code);
  void AddLabel(std::string_view label);
  // Whether the chain starts somewhere else than at the sample's address.
  bool HasSkid(const SampleRecord& sample, std::span<const uint64_t> chain) const {
    return sample.precise && origin_.live && !chain.empty() && chain.front() != sample.ip.value;
  }
  bool UndoSkid(const SampleRecord& sample, CodeMap& code);
  void JoinLeafToUserStack();
  FrameId UnknownFrame(Level level, uint64_t address) {
    return unknown_[static_cast<size_t>(level)].FrameAt(address);
  }

  const ModuleEnvironment& environment_;
  const ResolveOptions& options_;
  const RecordOrigin& origin_;
  KernelModule& kernel_;
  Runtimes& runtimes_;
  ProcessRuntime* runtime_ = nullptr;  // Of the sample in hand, as are the next two.
  std::vector<WalkedFrame> walked_;
  StackDump dump_;
  Registers registers_;
  CodeModule* nameless_leaf_in_ = nullptr;  // Unless a language's function takes the leaf's place.
  CodeModule* ruleless_root_in_ = nullptr;
  std::deque<UnknownCode> unknown_;  // By level.
  uint64_t libunwind_steps_ = 0;
  std::vector<FrameId> frames_;
  std::vector<const FrameRule*> skipped_rules_;
  std::vector<uint64_t> branch_callers_;
  RegisterMoment register_moment_;
  SkidCallers skid_callers_;
};

}  // namespace ptop
