#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "collector/runtimes/runtime.h"
#include "collector/runtimes/v8/functions.h"
#include "collector/runtimes/v8/heap.h"

namespace ptop::v8 {

// The words below a frame pointer, as they were at the sample. Zero for those that are not known, or that the
// frame had not written yet.
struct FrameSlots {
  // V8's other frames have a small number there, which says their type.
  bool IsOfFunction() const { return IsObject(context); }
  // Native code called into V8 here.
  bool IsOfEntry() const { return context == 2 || context == 4; }
  // An optimized frame may look so by chance.
  bool LooksInterpreted() const {
    return IsObject(bytecode) && IsSmallInteger(bytecode_offset) && IntegerOf(bytecode_offset) > 0;
  }

  uint64_t frame_pointer = 0;
  Tagged context = 0;
  Tagged closure = 0;
  Tagged bytecode = 0;
  Tagged bytecode_offset = 0;
  Tagged feedback_vector = 0;
  // Only from BPF.
  std::optional<FunctionKey> function;
  uint64_t return_address = 0;
};

// Has BPF follow the frame pointers, and from each frame its closure and that one's SharedFunctionInfo.
CopyPlan PlanToCopyFrames(const Layout& layout);

// Deoptimization builds frames that return to the very start of one of the interpreter's builtins. The
// ordinary walk would stop there, as no call comes before. Nothing for any other frame.
std::optional<FrameCursor> CallerRebuiltByDeoptimization(uint64_t frame_pointer, const StackDump& dump);

// One sample's frames, from the dump and from what BPF copied.
class FrameSlotReader {
 public:
  FrameSlotReader(const Layout& layout, const RuntimeStack& stack);

  // Call it for each walked frame in turn.
  FrameSlots Of(const WalkedFrame& frame);
  // The next frame that BPF copied, for a stack that was not walked. Nothing after the last.
  std::optional<FrameSlots> Next();

 private:
  FrameSlots Read(uint64_t frame_pointer, const CopiedNode* node) const;

  const Layout& layout_;
  const StackDump& dump_;
  std::span<const CopiedNode> nodes_;  // Those that have not been passed.
  uint64_t last_frame_pointer_ = 0;
};

}  // namespace ptop::v8
