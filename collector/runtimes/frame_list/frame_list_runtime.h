#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "collector/runtimes/frame_list/thread_slot.h"
#include "collector/runtimes/runtime.h"

namespace ptop {

// One frame of the profiled program.
struct ListedFrame {
  const LanguageFunction* function = nullptr;  // Null if it cannot be verified.
  uint32_t line = 0;
  // Native code entered the interpreter's loop to run it. The frames further in, up to the next such, run in
  // the same native frame.
  bool is_entry = false;
  bool is_hidden = false;  // It is only there to be an entry.
};

// The interpreter's machine code.
struct InterpreterCode {
  ProcessRange all;
  std::vector<ProcessRange> loops;  // The functions, or parts of them, that run the program's instructions.
  // A loop that is at most this many frames out from another goes on with the same entry.
  size_t longest_restart = 1;
};

// An interpreter that keeps a thread's frames in a list, apart from the C stack. This class has the list
// copied at each sample, or reads it just after, and merges it with the native frames. A language adds the
// plan, and the names.
class FrameListRuntime : public Runtime {
 public:
  void Expand(RuntimeStack& stack) final;

 protected:
  // The plan's list of frames. The one before it may hold something small.
  static constexpr int kFrameList = 1;

  FrameListRuntime(RuntimeHost& host, InterpreterCode code) : host_(host), code_(std::move(code)) {}

  // For Start, once the interpreter has begun to. A plan that begins at the thread pointer needs the slot.
  Status FindSlot(const std::function<bool(uint64_t)>& is_state);
  const std::optional<ThreadSlot>& slot() const { return slot_; }
  void Follow(const CopyPlan& plan);
  // Adds the frames that the nodes stand for, innermost first. Their functions must last until the next call.
  virtual void NameFrames(const CopiedLists& copied, const RuntimeStack& stack,
                          std::vector<ListedFrame>& frames) = 0;
  // Whether a frame of generated code runs the program's functions, as a loop does.
  virtual bool IsCompiledProgram(const WalkedFrame& /*frame*/) { return false; }
  // Whether a native stack that could not be unwound further is at the start of its thread or fiber all the
  // same.
  virtual bool IsAtStart(const CopiedLists& /*copied*/, const WalkedFrame& /*outermost*/) const {
    return false;
  }

  RuntimeHost& host() const { return host_; }
  ProcessMemory& memory() const { return host_.memory(); }
  InterpreterCode& code() { return code_; }

 private:
  void FindLoops(RuntimeStack& stack);
  const CopiedLists* CopyLate();
  // Returns the frames to show, and leaves in `places_` the native frame of each entry.
  std::span<const ListedFrame> MatchEntries(RuntimeStack& stack, bool both_are_whole, bool is_late);

  RuntimeHost& host_;
  InterpreterCode code_;
  CopyPlan plan_{};
  std::optional<ThreadSlot> slot_;
  int tries_without_anchor_ = 0;
  // For one sample. Native frames are indexes, from the leaf.
  std::vector<ListedFrame> frames_;
  std::vector<size_t> loops_, places_;
  size_t first_own_ = 0;
  bool leaf_is_compiled_ = false;
};

}  // namespace ptop
