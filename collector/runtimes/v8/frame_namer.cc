#include "collector/runtimes/v8/frame_namer.h"

#include "collector/runtimes/v8/instructions.h"
#include "collector/runtimes/v8/optimized_code.h"

namespace ptop::v8 {
namespace {

constexpr int kFeedbackVectorSharedInfo = 24;
constexpr int kDeepestInlining = 32;
// A builtin with no frame may have pushed arguments or saved registers above its return address.
constexpr int kWordsAboveReturnAddress = 24;

bool AreSame(const JsFunction* one, const JsFunction* other) {
  return one != nullptr && other != nullptr && one->IsSameAs(*other);
}

bool IsOfFunction(const Code* code) {
  return code != nullptr && (code->kind == Code::Kind::kBaseline || code->kind == Code::Kind::kOptimized);
}

}  // namespace

void FrameNamer::Place(const JsFunction* function, uint32_t line) {
  if (function != nullptr && function->is_builtin()) return;
  has_placed_ = true;
  if (function == nullptr) return stack_.PlaceUnknown(frame_);
  stack_.Place(frame_, function->shown, line);
}

const JsFunction* FrameNamer::CopiedFunction(const FrameSlots& slots) {
  return slots.function ? functions_.Of(*slots.function) : nullptr;
}

// The frame's other slots may be stale by now, so they only suggest functions.
const JsFunction* FrameNamer::OwnerOfBytecode(Tagged bytecode, const FrameSlots& slots) {
  if (!IsObject(bytecode)) return nullptr;
  if (const JsFunction* const known = functions_.KnownOwnerOf(bytecode)) return known;
  const JsFunction* candidate = slots.function ? CopiedFunction(slots) : functions_.OfClosure(slots.closure);
  if (functions_.LearnIfOwner(bytecode, candidate)) return candidate;
  const std::optional<Object> vector =
      heap_.ReadAny(slots.feedback_vector, kFeedbackVectorSharedInfo + sizeof(Tagged));
  candidate = vector ? functions_.OfSharedInfo(vector->At(kFeedbackVectorSharedInfo)) : nullptr;
  return functions_.LearnIfOwner(bytecode, candidate) ? candidate : nullptr;
}

const JsFunction* FrameNamer::FunctionOfCode(Code& code, const FrameSlots& slots) {
  if (code.function == nullptr && code.kind == Code::Kind::kBaseline)
    code.function = OwnerOfBytecode(functions_.BytecodeBehind(code.data), slots);
  return code.function;
}

void FrameNamer::PlaceCode(Code& code, uint64_t address, const JsFunction* function) {
  if (code.kind == Code::Kind::kBaseline)
    return Place(function, wants_line() ? code_.BaselineLine(code, address) : 0);
  const std::optional<SourceLine> innermost = OptimizedLineAt(heap_, code, address);
  if (!innermost) {
    // The callee may have been called by a function that was inlined here.
    if (has_placed_ && function != nullptr) Place(nullptr, 0);
    return Place(function, 0);
  }
  SourceLine at = *innermost;
  for (int depth = 0; at.inlining != kNotInlined; ++depth) {
    if (depth == kDeepestInlining || static_cast<size_t>(at.inlining) >= code.inlined_calls.size()) {
      Place(nullptr, 0);
      return Place(function, 0);
    }
    const Code::InlinedCall& call = code.inlined_calls[at.inlining];
    Place(call.callee, at.line);
    at = call.site;
  }
  Place(function, at.line);
}

void FrameNamer::NameInterpreted(const JsFunction& function, const FrameSlots& slots) {
  // It counts from the tagged pointer. The interpreter writes it before each call, and at a loop's end.
  const int64_t offset = int64_t{IntegerOf(slots.bytecode_offset)} + 1 - heap_.layout().bytecode_header_size;
  const bool has_line = wants_line() && slots.LooksInterpreted() && !function.is_builtin();
  Place(&function, has_line ? functions_.BytecodeLines(function).At(offset).line : 0);
}

// Looks for the pc of the frame's function, in the link register and from the top of the stack.
bool FrameNamer::NameByReturnAddress(const FrameSlots& slots, int most_words) {
  const JsFunction* const copied = CopiedFunction(slots);
  const uint64_t sp = walked().cursor.sp;
  for (int word = -1; word < most_words; ++word) {
    const uint64_t at = sp + static_cast<int64_t>(word) * sizeof(Tagged);
    if (word >= 0 && at >= slots.frame_pointer) break;
    const uint64_t address = word < 0 ? registers_.link : stack_.dump().Word(at).value_or(0);
    if (!IsGenerated(address) || !IsAfterCall(arch_, heap_.memory(), address)) continue;
    Code* const code = code_.At(address - 1, copied);
    if (!IsOfFunction(code)) continue;
    const JsFunction* const function = FunctionOfCode(*code, slots);
    const bool is_where_calls_put_it = word == (arch_ == Arch::kAarch64 ? -1 : 0);
    const bool fits = copied != nullptr
                          ? AreSame(function, copied)
                          : is_where_calls_put_it || AreSame(function, functions_.OfClosure(slots.closure));
    if (!fits) continue;
    PlaceCode(*code, address - 1, function);
    return true;
  }
  return false;
}

// The pc says nothing of the frame's function. Mostly the interpreter is running it.
void FrameNamer::NameFromBuiltin(const FrameSlots& slots) {
  if (!slots.IsOfFunction()) return;
  const JsFunction* const copied = CopiedFunction(slots);
  if (copied != nullptr && copied->is_builtin()) return;
  if (!has_placed_ && NameByReturnAddress(slots, slots.LooksInterpreted() ? 1 : kWordsAboveReturnAddress))
    return;
  if (copied != nullptr) return NameInterpreted(*copied, slots);
  if (const JsFunction* const owner = OwnerOfBytecode(slots.bytecode, slots))
    return NameInterpreted(*owner, slots);
  const JsFunction* const late = functions_.OfClosure(slots.closure);
  const bool is_builtin =
      late != nullptr && late->is_builtin() &&
      !(slots.LooksInterpreted() && heap_.Read(slots.bytecode, heap_.types().bytecode_array, sizeof(Tagged)));
  if (!is_builtin) Place(nullptr, 0);
}

void FrameNamer::NameLeaf(Code& code, const FrameSlots& slots) {
  const uint64_t pc = walked().cursor.pc;
  const JsFunction* const copied = CopiedFunction(slots);
  if (FunctionOfCode(code, slots) == nullptr && code.kind == Code::Kind::kBaseline) {
    const JsFunction* const called = functions_.OfClosure(registers_.closure);
    if (functions_.LearnIfOwner(functions_.BytecodeBehind(code.data), called)) code.function = called;
  }
  const JsFunction* function = code.function;
  bool has_frame = pc - code.instructions.start >= code.frame_set_up_size;
  if (has_frame && slots.IsOfFunction()) {
    if (function != nullptr && copied != nullptr) {
      has_frame = function->IsSameAs(*copied);
    } else if (code.kind == Code::Kind::kBaseline) {
      has_frame = slots.bytecode == code.data || slots.bytecode == functions_.BytecodeBehind(code.data);
    } else {
      has_frame = !IsInEpilogue(arch_, heap_.memory(), pc);
    }
    if (has_frame && function == nullptr) function = copied;
  }
  PlaceCode(code, pc, function);
  if (has_frame || !slots.IsOfFunction() || (copied != nullptr && copied->is_builtin())) return;
  // The walk went from here to the caller's caller.
  if (!NameByReturnAddress(slots, 2)) NameFromBuiltin(slots);
}

bool FrameNamer::NameGenerated(uint64_t address, const FrameSlots& slots) {
  const bool is_leaf = walked().interrupted && address == walked().cursor.pc;
  const JsFunction* const copied = CopiedFunction(slots);
  Code* const code = code_.At(address, copied);
  const auto contradicts = [&] {
    return copied != nullptr && IsOfFunction(code) && FunctionOfCode(*code, slots) != nullptr &&
           !AreSame(code->function, copied);
  };

  if (code == nullptr || (!is_leaf && contradicts())) {
    if (!slots.IsOfFunction()) return false;
    // The code has gone. It may have had functions inlined.
    const JsFunction* const function = copied != nullptr ? copied : OwnerOfBytecode(slots.bytecode, slots);
    if (has_placed_ && function != nullptr) Place(nullptr, 0);
    Place(function, 0);
  } else if (code->kind == Code::Kind::kBuiltin) {
    NameFromBuiltin(slots);
  } else if (IsOfFunction(code) && is_leaf) {
    NameLeaf(*code, slots);
  } else if (IsOfFunction(code)) {
    const JsFunction* const function = FunctionOfCode(*code, slots);
    PlaceCode(*code, address, function != nullptr ? function : copied);
  }
  return true;
}

bool FrameNamer::Name(size_t frame, const FrameSlots& slots, LeafRegisters registers) {
  frame_ = frame;
  registers_ = registers;
  if (walked().generated) return NameGenerated(walked().LookupAddress(), slots);
  NameFromBuiltin(slots);
  return true;
}

void FrameNamer::NameCaller(const FrameSlots& slots, uint64_t return_address) {
  if (!IsGenerated(return_address)) return NameFromBuiltin(slots);
  NameGenerated(return_address - 1, slots);
}

}  // namespace ptop::v8
