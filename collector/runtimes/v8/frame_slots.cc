#include "collector/runtimes/v8/frame_slots.h"

namespace ptop::v8 {
namespace {

// From the frame pointer, on both architectures.
constexpr int kReturnAddressSlot = 8;
constexpr int kContextSlot = -8;
constexpr int kClosureSlot = -16;
constexpr int kBytecodeSlot = -32;
constexpr int kBytecodeOffsetSlot = -40;

enum CopiedWord {
  kReturnAddressWord,
  kContextWord,
  kBytecodeWord,
  kBytecodeOffsetWord,
  kSharedInfoWord,
  kScriptWord,
  kNumberWord
};

}  // namespace

CopyPlan PlanToCopyFrames(const Layout& layout) {
  const auto slot = [](int offset) { return static_cast<uint16_t>(offset - kBytecodeOffsetSlot); };
  constexpr uint16_t kSharedInfoPlace = kBlockBytes, kScriptPlace = 2 * kBlockBytes;
  constexpr uint64_t kUntag = ~uint64_t{1};
  const auto script_to_number =
      static_cast<uint16_t>(layout.offsets.shared_flags - layout.offsets.shared_script);

  CopyPlan plan{};
  ListPlan& list = plan.lists[0];
  list.base = kFramePointer;
  list.blocks[0] = {0, kBytecodeOffsetSlot, 0, slot(kReturnAddressSlot + 8)};
  list.blocks[1] = {kUntag, layout.offsets.closure_shared_info, slot(kClosureSlot), 8};
  list.blocks[2] = {kUntag, layout.offsets.shared_script, kSharedInfoPlace,
                    static_cast<uint16_t>(script_to_number + 8)};
  list.next_place = slot(0);
  list.word_places[kReturnAddressWord] = slot(kReturnAddressSlot);
  list.word_places[kContextWord] = slot(kContextSlot);
  list.word_places[kBytecodeWord] = slot(kBytecodeSlot);
  list.word_places[kBytecodeOffsetWord] = slot(kBytecodeOffsetSlot);
  list.word_places[kSharedInfoWord] = kSharedInfoPlace;
  list.word_places[kScriptWord] = kScriptPlace;
  list.word_places[kNumberWord] = kScriptPlace + script_to_number;
  return plan;
}

std::optional<FrameCursor> CallerRebuiltByDeoptimization(uint64_t frame_pointer, const StackDump& dump) {
  constexpr uint64_t kBuiltinAlignment = 32;
  const FrameCursor caller{.pc = dump.Word(frame_pointer + kReturnAddressSlot).value_or(0),
                           .sp = frame_pointer + kReturnAddressSlot + 8,
                           .fp = dump.Word(frame_pointer).value_or(0)};
  if (caller.pc == 0 || caller.pc % kBuiltinAlignment != 0 || caller.fp + kBytecodeOffsetSlot < caller.sp)
    return std::nullopt;
  const auto word = [&](int slot) { return dump.Word(caller.fp + slot).value_or(0); };
  FrameSlots slots;
  slots.context = word(kContextSlot);
  slots.bytecode = word(kBytecodeSlot);
  slots.bytecode_offset = word(kBytecodeOffsetSlot);
  return slots.IsOfFunction() && IsObject(word(kClosureSlot)) && slots.LooksInterpreted()
             ? std::optional(caller)
             : std::nullopt;
}

FrameSlotReader::FrameSlotReader(const Layout& layout, const RuntimeStack& stack)
    : layout_(layout), dump_(stack.dump()) {
  if (stack.copied() != nullptr) nodes_ = stack.copied()->lists[0].nodes;
}

FrameSlots FrameSlotReader::Read(uint64_t frame_pointer, const CopiedNode* node) const {
  // What is below the stack pointer is left from earlier calls.
  const auto is_written = [&](int slot) { return frame_pointer + slot >= dump_.start; };
  const auto dumped = [&](int slot) { return dump_.Word(frame_pointer + slot).value_or(0); };
  const auto word = [&](int slot, CopiedWord copied) -> uint64_t {
    return node != nullptr && is_written(slot) ? node->words[copied] : dumped(slot);
  };
  FrameSlots slots;
  slots.frame_pointer = frame_pointer;
  if (frame_pointer == 0) return slots;
  slots.context = word(kContextSlot, kContextWord);
  if (slots.IsOfFunction() && !is_written(kClosureSlot)) slots.context = 0;
  slots.closure = dumped(kClosureSlot);
  slots.bytecode = word(kBytecodeSlot, kBytecodeWord);
  slots.bytecode_offset = word(kBytecodeOffsetSlot, kBytecodeOffsetWord);
  slots.feedback_vector = dumped(layout_.offsets.frame_feedback_vector);
  if (node == nullptr) return slots;
  slots.return_address = node->words[kReturnAddressWord];
  if (slots.IsOfFunction() && IsObject(node->words[kSharedInfoWord]))
    slots.function = {node->words[kSharedInfoWord], node->words[kScriptWord],
                      IntegerOf(node->words[kNumberWord])};
  return slots;
}

FrameSlots FrameSlotReader::Of(const WalkedFrame& frame) {
  // A frame with only its pc came from the kernel, which followed the same frame pointers as BPF.
  if (frame.cursor.sp == 0) return Next().value_or(FrameSlots());
  last_frame_pointer_ = frame.cursor.fp;
  // Native code may use the register for something else, so V8's own frames alone move on in the list.
  if (!frame.lacks_rule) return {};
  while (!nodes_.empty() && nodes_.front().address < frame.cursor.fp) nodes_ = nodes_.subspan(1);
  return Read(frame.cursor.fp,
              !nodes_.empty() && nodes_.front().address == frame.cursor.fp ? &nodes_.front() : nullptr);
}

std::optional<FrameSlots> FrameSlotReader::Next() {
  bool follows_last = last_frame_pointer_ == 0;
  for (; !nodes_.empty() && !follows_last; nodes_ = nodes_.subspan(1))
    follows_last = nodes_.front().address == last_frame_pointer_;
  if (nodes_.empty()) return std::nullopt;
  last_frame_pointer_ = nodes_.front().address;
  return Read(last_frame_pointer_, &nodes_.front());
}

}  // namespace ptop::v8
