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
    kNotMine,  // The walk tries its own ways.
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
  // Whether to follow the frame pointer from code with no unwind data, and derive no rule from its
  // instructions.
  virtual bool KeepsFramePointer(uint64_t /*address*/) const { return false; }
  // The sample's walk starts again.
  virtual void Rewind() {}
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

// A frame whose callers are on another stack.
struct StackSwitch {
  enum class Kind : uint8_t { kSignal, kGoCallsC, kCCallsGo };
  Kind kind;
  // In the frame. If the walk did not get across, it is where the frame keeps the old stack pointer or
  // goroutine.
  uint64_t address;
};

// Walks one user stack, frame by frame: by the code's unwind rule where it has one, else by a rule derived
// from its instructions, else by the frame pointer. It stops where it would have to guess. Most steps touch
// only a FrameCursor; the other registers are brought up to date when a rule needs them.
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
  // The walk needed nothing above this, on the stack where it ended.
  uint64_t outermost_sp() const { return fiber_top_.value_or(cursor_.sp); }
  // The first that the walk came to, whether or not it got across.
  const std::optional<StackSwitch>& stack_switch() const { return stack_switch_; }

 private:
  enum class Outcome : uint8_t {
    kStepped,
    kRoot,       // The frame is the first of its thread or fiber.
    kDumpEnded,  // Nothing else may be tried after this and the next.
    kRefuted,
    kUnknown,
  };

  CutReason Walk();
  void Restart(size_t first_frame);
  void FetchSitesAhead() const;
  void CrossOrdinaryFrames();
  Outcome Step(const Site& site);
  bool MakeSpExact(const CompactRule& rule);
  bool StepByUnwindData(const Site& site);
  bool StepByRule(const Site& site);
  LibunwindOutcome StepByLibunwind(const FrameRule& rule);
  CutReason WhyStuckAt(const Site& site, Outcome outcome) const;
  bool IsPastDump(const FrameRule& rule) const;
  Outcome StepWithoutRule(const Site& site);
  void MoveByFrameLayout(const FrameCursor& caller, bool sp_is_exact);
  void Add(const Site& site, const FrameCursor& cursor, bool interrupted);
  bool StepOutOfFramelessLeaf(const Site& site);
  bool FollowsCall(uint64_t return_address);
  void UpdateRegisters();
  void FindLackingFramePointer();
  bool StepPastLostCaller(const FrameRule& rule);
  bool KeepsFrameRecord(const Site& site, uint64_t pc, bool interrupted);
  bool ContinueOnKernelChain(const Site& last);

  // In stack_walk_derived.cc.
  Outcome StepByDerivedRule();
  Outcome StepWarily(const Site& site);
  bool IsStartOfFiber(const FrameCursor& caller);

  // In stack_walk_switches.cc.
  void NoteSignalFrame(uint64_t sp);
  uint64_t SavedGoroutineSlot();
  bool StepToOwnerOfFrameRecord(const StackDump& dump);
  Outcome StepAcrossGoSwitch(const Site& site);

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
  std::optional<uint64_t> entry_sp_, fiber_top_;
  std::optional<StackSwitch> stack_switch_;
  // In a second walk, after unwind data has led nowhere, each step is checked against the code.
  bool is_wary_ = false;
  bool stepped_by_unwind_data_ = false;
  std::optional<uint64_t> derived_return_address_;  // What the last derived rule gave, taken or not.
};

// Appends the frames of a chain that was walked before it got here, up to the first address that is not code.
// It counts as cut only if it can be told to stop short of the thread's root.
CutReason NameChain(WalkedCode& code, std::span<const uint64_t> chain, std::vector<FrameId>& frames,
                    std::vector<WalkedFrame>* walked = nullptr);

}  // namespace ptop
