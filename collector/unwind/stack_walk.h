#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "arch/unwind_step.h"
#include "base/cut_reason.h"
#include "collector/unwind/walked_code.h"

namespace ptop {

enum class UnwinderChoice { kRuleCache, kLibunwind };

// Where a walk found a frame.
struct WalkedFrame {
  // An address inside its instruction: a caller's pc is a return address, which may be the next function's.
  uint64_t LookupAddress() const { return cursor.pc - (interrupted ? 0 : 1); }

  FrameCursor cursor;        // The stack and frame pointers are zero where they are not known.
  bool interrupted = false;  // It is the leaf, or a signal stopped it.
  bool generated = false;    // Its code is in no file.
  bool lacks_rule = false;   // Its code has no unwind data.
};

// Steps out of code that has no unwind data, for a runtime that knows its own frames.
class FrameStepper {
 public:
  enum class Outcome {
    kNotMine,  // The walk tries the frame pointer.
    kStepped,  // `caller` has the return address, and the caller's stack and frame pointers.
    kStuck,
    kDumpEnded,
  };

  virtual ~FrameStepper() = default;
  // It may correct `frame`, for RuntimeStack::frames. `registers` has more than the cursor only in the leaf.
  virtual Outcome Step(WalkedFrame& /*frame*/, const Registers& /*registers*/, const StackDump& /*dump*/,
                       FrameCursor& /*caller*/) {
    return Outcome::kNotMine;
  }
};

// A sample's user state.
struct UserState {
  const Architecture& architecture;
  Registers registers;
  StackDump dump;
  // The kernel's own walk of the frame pointers, from the sampled instruction on. May be empty.
  std::span<const uint64_t> kernel_chain;
  // For a process with a runtime. The second gets an entry for each frame.
  FrameStepper* stepper = nullptr;
  std::vector<WalkedFrame>* walked = nullptr;
  bool lacks_frame_pointer = false;  // Its registers came from /proc.
};

// Walks one user stack, frame by frame: by the code's unwind rule where it has one, else by the frame
// pointer. It stops where it would have to guess. Most steps touch only a FrameCursor; the other registers
// are brought up to date when a rule needs them.
class StackWalk {
 public:
  // `skipped_rules` is scratch space that the caller keeps, to spare an allocation per sample.
  StackWalk(WalkedCode& code, const UserState& state, UnwinderChoice unwinder, std::vector<FrameId>& frames,
            std::vector<const FrameRule*>& skipped_rules);

  // Appends the frames, leaf first, and says why they stop short of the thread's root, if they do.
  CutReason Run();
  // In the outermost frame that was reached.
  uint64_t LookupAddress() const { return cursor_.pc - (interrupted_ ? 0 : 1); }
  size_t libunwind_steps() const { return libunwind_steps_; }
  // The stack pointer at the program's entry point, if the walk ended there.
  std::optional<uint64_t> entry_sp() const { return entry_sp_; }

 private:
  void FetchSitesAhead() const;
  void CrossOrdinaryFrames();
  bool Step(const Site& site);
  bool StepByRule(const Site& site);
  LibunwindOutcome StepByLibunwind(const FrameRule& rule);
  CutReason WhyStuckAt(const Site& site) const;
  bool StepWithoutRule(const Site& site);
  void MoveByFrameLayout(const FrameCursor& caller, bool sp_is_exact);
  void Add(const Site& site, const FrameCursor& cursor, bool interrupted);
  bool StepOutOfFramelessLeaf(const Site& site);
  bool FollowsCall(uint64_t return_address);
  void UpdateRegisters();
  void FindLackingFramePointer();
  bool ContinueOnKernelChain(const Site& last);

  WalkedCode& code_;
  const UserState& state_;
  const Architecture& architecture_;
  UnwinderChoice unwinder_;
  std::vector<FrameId>& frames_;
  // The compact steps taken since `registers_` was right.
  std::vector<const FrameRule*>& skipped_rules_;
  Registers registers_;
  FrameCursor cursor_;
  uint64_t return_address_mask_ = UINT64_MAX;
  // The frame was stopped in mid-flight, so its pc is not a return address.
  bool interrupted_ = true;
  bool sp_is_exact_ = true;
  size_t libunwind_steps_ = 0;
  FrameStepper::Outcome stepper_outcome_ = FrameStepper::Outcome::kNotMine;
  std::optional<uint64_t> entry_sp_;
};

// Appends the frames of a chain that was walked before it got here, up to the first address that is not code.
// It counts as cut only if it can be told to stop short of the thread's root.
CutReason NameChain(WalkedCode& code, std::span<const uint64_t> chain, std::vector<FrameId>& frames,
                    std::vector<WalkedFrame>* walked = nullptr);

}  // namespace ptop
