#include "symbols/code/traced_frame.h"

#include <dwarf.h>

#include <utility>

namespace ptop {
namespace {

using SavedKind = RegisterRule::Kind;

constexpr uint32_t kFirstLaterRoot = kSpareRegister + 1;
// What must be restored is saved first, so the words that do not fit are those that matter least.
constexpr size_t kMostTracedSlots = 48;
constexpr int64_t kLargestTracedOffset = int64_t{1} << 40;

DwarfOperation RegisterPlus(uint32_t number, int64_t offset) {
  return {.atom = DW_OP_bregx, .number = number, .number2 = static_cast<uint64_t>(offset)};
}

std::vector<DwarfOperation> WordAtPlus(DwarfOperation address, int64_t offset) {
  return {
      address, {.atom = DW_OP_deref}, {.atom = DW_OP_plus_uconst, .number = static_cast<uint64_t>(offset)}};
}

uint8_t ReturnColumnOf(const Architecture& architecture) {
  return architecture.link_register != kNoRegister ? architecture.link_register
                                                   : architecture.program_counter;
}

}  // namespace

TracedValue TracedValue::operator+(int64_t more) const {
  const int64_t sum = offset + more;
  return known() && sum > -kLargestTracedOffset && sum < kLargestTracedOffset ? TracedValue{root, sum}
                                                                              : TracedValue{};
}

TracedFrame::TracedFrame(const Architecture& architecture, LaterRoots& roots)
    : architecture_(&architecture), roots_(&roots) {
  for (uint32_t number = 0; number < registers_.size(); ++number) registers_[number].root = number;
}

TracedValue TracedFrame::NewRoot(TracedValue loaded_from) {
  roots_->push_back(loaded_from);
  return {static_cast<uint32_t>(kFirstLaterRoot + roots_->size() - 1)};
}

TracedFrame::Slot* TracedFrame::SlotAt(TracedValue address) {
  for (Slot& slot : slots_) {
    if (slot.address == address) return &slot;
  }
  return nullptr;
}

TracedValue TracedFrame::Load(TracedValue address) {
  Slot* const slot = SlotAt(address);
  if (slot != nullptr) return slot->value;
  return address.known() ? NewRoot(address) : TracedValue{};
}

void TracedFrame::Store(TracedValue address, TracedValue value) {
  Slot* const slot = SlotAt(address);
  if (slot != nullptr) {
    slot->value = value;
  } else if (address.known() && slots_.size() < kMostTracedSlots) {
    slots_.push_back({address, value});
  }
}

void TracedFrame::Apply(const InstructionEffects& instruction) {
  using Kind = RegisterEffect::Kind;
  for (const RegisterEffect& effect : instruction.effects) {
    TracedValue& to = registers_[effect.to];
    const TracedValue from = registers_[effect.from];
    switch (effect.kind) {
      case Kind::kCopy:
        to = from + effect.number;
        break;
      case Kind::kLoad:
        to = Load(from + effect.number);
        break;
      case Kind::kStore:
        Store(to + effect.number, from);
        break;
      case Kind::kAdd:
      case Kind::kSubtract:
        to = from.root != kZeroRegister ? TracedValue{}
                                        : to + (effect.kind == Kind::kAdd ? from.offset : -from.offset);
        break;
      case Kind::kAlign:
        to = NewRoot();
        break;
      case Kind::kClobber:
        to = {};
        break;
    }
    // What is stored through it can then still be found again.
    if (effect.to == architecture_->stack_pointer && !to.known()) to = NewRoot();
  }
}

std::optional<int64_t> TracedFrame::StackRise() const {
  const TracedValue sp = registers_[architecture_->stack_pointer];
  return sp.root == architecture_->stack_pointer ? std::optional(sp.offset) : std::nullopt;
}

TracedValue TracedFrame::AddressOf(TracedValue value) const {
  return value.root >= kFirstLaterRoot && value.offset == 0 ? (*roots_)[value.root - kFirstLaterRoot]
                                                            : TracedValue{};
}

std::vector<DwarfOperation> TracedFrame::ExpressionAtStart(TracedValue value) const {
  if (value.root < kMaxDwarfRegisters) return {RegisterPlus(value.root, value.offset)};
  // Code that loads its stack pointer from anywhere but its own frame is leaving for another stack.
  const TracedValue address = AddressOf({value.root});
  if (address.root != architecture_->stack_pointer && address.root != architecture_->frame_pointer) return {};
  return WordAtPlus(RegisterPlus(address.root, address.offset), value.offset);
}

RegisterRule TracedFrame::RegisterAtStart(uint8_t number, TracedValue value, TracedValue cfa) const {
  if (value.root < kMaxDwarfRegisters && value.offset == 0)
    return {number, SavedKind::kInRegister, value.root};
  const TracedValue address = AddressOf(value);
  if (address.root == cfa.root) return {number, SavedKind::kAtCfaOffset, address.offset - cfa.offset};
  if (address.root != architecture_->stack_pointer && address.root != architecture_->frame_pointer)
    return {number, SavedKind::kUndefined};
  return {number, SavedKind::kAtExpression, 0, ExpressionAtStart(address)};
}

std::optional<FrameRule> TracedFrame::RuleAtStart() const {
  const TracedValue cfa = registers_[architecture_->stack_pointer];
  FrameRule rule{.return_address = ReturnColumnOf(*architecture_)};
  if (cfa.root < kMaxDwarfRegisters) {
    if (cfa.root == architecture_->stack_pointer && cfa.offset < 0) return std::nullopt;
    rule.cfa_register = cfa.root;
    rule.cfa_offset = cfa.offset;
  } else {
    rule.cfa_expression = ExpressionAtStart(cfa);
    if (rule.cfa_expression.empty()) return std::nullopt;
  }
  for (uint8_t number = 0; number < architecture_->program_counter; ++number) {
    if (number == architecture_->stack_pointer || number == rule.return_address ||
        registers_[number] == TracedValue{number})
      continue;
    RegisterRule saved = RegisterAtStart(number, registers_[number], cfa);
    if ((architecture_->callee_saved >> number & 1) != 0) rule.registers.push_back(std::move(saved));
  }
  rule.registers.push_back(
      RegisterAtStart(rule.return_address, registers_[architecture_->program_counter], cfa));
  if (rule.registers.back().kind == SavedKind::kUndefined) return std::nullopt;
  return rule;
}

std::optional<TracedValue> TracedFrame::LiveSlotOf(TracedValue value) const {
  const TracedValue sp = registers_[architecture_->stack_pointer];
  for (const Slot& slot : slots_) {
    const bool is_live = slot.address.root == sp.root ? slot.address.offset >= sp.offset
                                                      : slot.address.root == architecture_->stack_pointer;
    if (slot.value == value && is_live) return slot.address;
  }
  return std::nullopt;
}

bool TracedFrame::SetCfaAtEnd(FrameRule& rule, TracedValue cfa) const {
  const auto take = [&](uint8_t number) {
    if (registers_[number].root != cfa.root) return false;
    rule.cfa_register = number;
    rule.cfa_offset = cfa.offset - registers_[number].offset;
    return true;
  };
  // A true frame pointer is right even where a loop moves the stack pointer.
  const uint8_t fp = architecture_->frame_pointer;
  if ((LiveSlotOf({fp}) == registers_[fp] && take(fp)) || take(architecture_->stack_pointer)) return true;
  const TracedValue sp = registers_[architecture_->stack_pointer];
  for (const Slot& slot : slots_) {
    if (slot.value.root != cfa.root || slot.address.root != sp.root) continue;
    rule.cfa_expression =
        WordAtPlus(RegisterPlus(architecture_->stack_pointer, slot.address.offset - sp.offset),
                   cfa.offset - slot.value.offset);
    return true;
  }
  for (uint8_t number = 0; number < architecture_->program_counter; ++number) {
    if (take(number)) return true;
  }
  return false;
}

RegisterRule TracedFrame::RegisterAtEnd(uint8_t number, TracedValue cfa) const {
  if (const std::optional<TracedValue> slot = LiveSlotOf({number})) {
    if (slot->root == cfa.root) return {number, SavedKind::kAtCfaOffset, slot->offset - cfa.offset};
    const uint8_t sp = architecture_->stack_pointer;
    return {number, SavedKind::kAtExpression, 0, {RegisterPlus(sp, slot->offset - registers_[sp].offset)}};
  }
  if (registers_[number] == TracedValue{number}) return {number, SavedKind::kInRegister, number};
  for (uint8_t other = 0; other < architecture_->program_counter; ++other) {
    if (registers_[other] == TracedValue{number}) return {number, SavedKind::kInRegister, other};
  }
  return {number, SavedKind::kUndefined};
}

std::optional<FrameRule> TracedFrame::RuleAtEnd() const {
  const bool has_link = architecture_->link_register != kNoRegister;
  const TracedValue cfa{architecture_->stack_pointer, has_link ? 0 : 8};
  FrameRule rule{.return_address = ReturnColumnOf(*architecture_)};
  if (StackRise() > 0 || !SetCfaAtEnd(rule, cfa)) return std::nullopt;
  for (uint8_t number = 0; number < architecture_->program_counter; ++number) {
    if ((architecture_->callee_saved >> number & 1) == 0) continue;
    RegisterRule saved = RegisterAtEnd(number, cfa);
    if (saved.kind != SavedKind::kInRegister || saved.offset != number)
      rule.registers.push_back(std::move(saved));
  }
  rule.registers.push_back(has_link ? RegisterAtEnd(rule.return_address, cfa)
                                    : RegisterRule{rule.return_address, SavedKind::kAtCfaOffset, -8});
  if (rule.registers.back().kind == SavedKind::kUndefined) return std::nullopt;
  return rule;
}

}  // namespace ptop
