#pragma once

#include <cstdint>

#include "arch/architecture.h"
#include "collector/runtimes/runtime.h"
#include "collector/runtimes/v8/code_objects.h"
#include "collector/runtimes/v8/frame_slots.h"
#include "collector/runtimes/v8/functions.h"

namespace ptop::v8 {

// Of an interrupted frame. Zero where they are not known.
struct LeafRegisters {
  uint64_t link = 0;
  Tagged closure = 0;  // Only at a function's start.
};

// Places the functions of one walked frame in generated code or in a builtin.
//
// A frame pointer and a pc need not belong together: many builtins, the interpreter's handlers, and any
// function at its start and end run on their caller's frame pointer.
class FrameNamer {
 public:
  FrameNamer(Heap& heap, Functions& functions, CodeObjects& code, Arch arch, RuntimeStack& stack)
      : heap_(heap), functions_(functions), code_(code), arch_(arch), stack_(stack) {}

  // False if the code is not V8's own, nor JavaScript.
  bool Name(size_t frame, const FrameSlots& slots, LeafRegisters registers);
  // For a leaf that has no walked callers: goes on with a frame that BPF copied.
  void NameCaller(const FrameSlots& slots, uint64_t return_address);
  bool has_placed() const { return has_placed_; }

 private:
  bool NameGenerated(uint64_t address, const FrameSlots& slots);
  void NameLeaf(Code& code, const FrameSlots& slots);
  void NameFromBuiltin(const FrameSlots& slots);
  bool NameByReturnAddress(const FrameSlots& slots, int most_words);
  void NameInterpreted(const JsFunction& function, const FrameSlots& slots);
  void PlaceCode(Code& code, uint64_t address, const JsFunction* function);
  void Place(const JsFunction* function, uint32_t line);

  const JsFunction* CopiedFunction(const FrameSlots& slots);
  const JsFunction* OwnerOfBytecode(Tagged bytecode, const FrameSlots& slots);
  const JsFunction* FunctionOfCode(Code& code, const FrameSlots& slots);
  bool IsGenerated(uint64_t address) const { return stack_.FileOfCodeAt(address) == ""; }
  bool wants_line() const { return !has_placed_ || stack_.wants_all_lines(); }
  const WalkedFrame& walked() const { return stack_.frames()[frame_]; }

  Heap& heap_;
  Functions& functions_;
  CodeObjects& code_;
  const Arch arch_;
  RuntimeStack& stack_;
  size_t frame_ = 0;
  LeafRegisters registers_;
  bool has_placed_ = false;
};

}  // namespace ptop::v8
