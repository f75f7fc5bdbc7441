#include "arch/dwarf_expression.h"

#include <dwarf.h>

#include <algorithm>
#include <array>

namespace ptop {
namespace {

// A branch can loop, and the binary is untrusted.
constexpr int kMaxExpressionSteps = 256;

// A fault sticks, so that operations need not check each step.
class OperandStack {
 public:
  bool ok() const { return ok_; }

  void Push(std::optional<uint64_t> value) {
    ok_ = ok_ && value && depth_ < values_.size();
    if (ok_) values_[depth_++] = *value;
  }
  std::optional<uint64_t> Peek(uint64_t below) const {
    return below < depth_ ? std::optional(values_[depth_ - 1 - below]) : std::nullopt;
  }
  uint64_t Pop() {
    ok_ = ok_ && depth_ > 0;
    return ok_ ? values_[--depth_] : 0;
  }

 private:
  std::array<uint64_t, 16> values_{};
  size_t depth_ = 0;
  bool ok_ = true;
};

std::optional<uint64_t> ApplyBinary(uint8_t atom, uint64_t left, uint64_t right) {
  const auto signed_left = static_cast<int64_t>(left);
  const auto signed_right = static_cast<int64_t>(right);
  // clang-format off
  switch (atom) {
    case DW_OP_plus: return left + right;
    case DW_OP_minus: return left - right;
    case DW_OP_mul: return left * right;
    case DW_OP_and: return left & right;
    case DW_OP_or: return left | right;
    case DW_OP_xor: return left ^ right;
    case DW_OP_shl: return right < 64 ? left << right : 0;
    case DW_OP_shr: return right < 64 ? left >> right : 0;
    case DW_OP_shra: return signed_left >> std::min<uint64_t>(right, 63);
    case DW_OP_eq: return left == right;
    case DW_OP_ne: return left != right;
    case DW_OP_lt: return signed_left < signed_right;
    case DW_OP_le: return signed_left <= signed_right;
    case DW_OP_gt: return signed_left > signed_right;
    case DW_OP_ge: return signed_left >= signed_right;
    default: return std::nullopt;
  }
  // clang-format on
}

void ApplyOperation(const DwarfOperation& operation, const Registers& registers, const StackDump& dump,
                    std::optional<uint64_t> cfa, OperandStack& stack) {
  const auto register_plus = [&](uint64_t number, uint64_t offset) {
    const std::optional<uint64_t> value = registers.Get(number);
    return value ? std::optional(*value + offset) : std::nullopt;
  };
  const uint8_t atom = operation.atom;
  if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) return stack.Push(atom - DW_OP_lit0);
  if (atom >= DW_OP_const1u && atom <= DW_OP_consts) return stack.Push(operation.number);
  if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
    return stack.Push(register_plus(atom - DW_OP_breg0, operation.number));
  }
  // clang-format off
  switch (atom) {
    case DW_OP_nop: case DW_OP_stack_value: return;
    case DW_OP_call_frame_cfa: return stack.Push(cfa);
    case DW_OP_bregx: return stack.Push(register_plus(operation.number, operation.number2));
    case DW_OP_plus_uconst: return stack.Push(stack.Pop() + operation.number);
    case DW_OP_neg: return stack.Push(-stack.Pop());
    case DW_OP_not: return stack.Push(~stack.Pop());
    case DW_OP_deref: return stack.Push(dump.Word(dump.word_size == 4 ? stack.Pop() & UINT32_MAX : stack.Pop()));
    case DW_OP_dup: return stack.Push(stack.Peek(0));
    case DW_OP_over: return stack.Push(stack.Peek(1));
    case DW_OP_pick: return stack.Push(stack.Peek(operation.number));
    case DW_OP_drop: stack.Pop(); return;
    default: break;
  }
  // clang-format on
  const uint64_t top = stack.Pop();
  const uint64_t second = stack.Pop();
  if (atom != DW_OP_swap) return stack.Push(ApplyBinary(atom, second, top));
  stack.Push(top);
  stack.Push(second);
}

}  // namespace

std::optional<uint64_t> EvaluateExpression(std::span<const DwarfOperation> operations,
                                           const Registers& registers, const StackDump& dump,
                                           std::optional<uint64_t> cfa) {
  constexpr uint64_t kBranchBytes = 3;
  OperandStack stack;
  if (cfa) stack.Push(cfa);
  auto next = operations.begin();
  for (int steps = 0; next != operations.end(); ++steps) {
    const DwarfOperation& operation = *next++;
    if (operation.atom != DW_OP_skip && operation.atom != DW_OP_bra) {
      ApplyOperation(operation, registers, dump, cfa, stack);
    } else if (operation.atom == DW_OP_skip || stack.Pop() != 0) {
      const uint64_t target = operation.offset + kBranchBytes + static_cast<int16_t>(operation.number);
      next = std::find_if(operations.begin(), operations.end(),
                          [target](const DwarfOperation& candidate) { return candidate.offset == target; });
    }
    if (!stack.ok() || steps == kMaxExpressionSteps) return std::nullopt;
  }
  return stack.Peek(0);
}

bool UsesOtherOperations(const FrameRule& rule) {
  const auto has_other = [](const std::vector<DwarfOperation>& operations) {
    return std::any_of(operations.begin(), operations.end(), [](const DwarfOperation& operation) {
      const uint8_t atom = operation.atom;
      return atom == DW_OP_rot || atom == DW_OP_abs || atom == DW_OP_div || atom == DW_OP_mod ||
             atom == DW_OP_deref_size || (atom >= DW_OP_reg0 && atom <= DW_OP_reg31);
    });
  };
  return has_other(rule.cfa_expression) ||
         std::any_of(rule.registers.begin(), rule.registers.end(),
                     [&](const RegisterRule& saved) { return has_other(saved.expression); });
}

}  // namespace ptop
