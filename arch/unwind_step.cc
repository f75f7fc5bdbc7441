#include "arch/unwind_step.h"

#include <utility>

#include "arch/dwarf_expression.h"

namespace ptop {
namespace {

std::optional<uint64_t> CfaOf(const FrameRule& rule, const Registers& registers, const StackDump& dump) {
  if (!rule.cfa_expression.empty())
    return EvaluateExpression(rule.cfa_expression, registers, dump, std::nullopt);
  const std::optional<uint64_t> base = registers.Get(rule.cfa_register);
  return base ? std::optional(*base + rule.cfa_offset) : std::nullopt;
}

// The value that a rule gives, or for a saved register the address of its slot.
std::optional<uint64_t> ResultOf(const RegisterRule& rule, uint64_t cfa, const Registers& registers,
                                 const StackDump& dump) {
  switch (rule.kind) {
    case RegisterRule::Kind::kAtCfaOffset:
    case RegisterRule::Kind::kCfaOffset:
      return cfa + rule.offset;
    case RegisterRule::Kind::kInRegister:
      return registers.Get(rule.offset);
    case RegisterRule::Kind::kAtExpression:
    case RegisterRule::Kind::kExpression:
      return EvaluateExpression(rule.expression, registers, dump, cfa);
    default:
      return std::nullopt;
  }
}

}  // namespace

FrameCursor FrameCursor::Of(const Architecture& architecture, const Registers& registers) {
  return {.pc = registers.Get(architecture.program_counter).value_or(0),
          .sp = registers.Get(architecture.stack_pointer).value_or(0),
          .fp = registers.Get(architecture.frame_pointer).value_or(0)};
}

void FrameCursor::StoreIn(const Architecture& architecture, Registers& registers) const {
  registers.Set(architecture.program_counter, pc);
  registers.Set(architecture.stack_pointer, sp);
  registers.Set(architecture.frame_pointer, fp);
}

CompactRule CompactRule::Of(const Architecture& architecture, const FrameRule& rule) {
  const bool from_sp = rule.cfa_register == architecture.stack_pointer;
  bool fits = rule.cfa_expression.empty() && !rule.signal_frame && rule.cfa_offset >= 0 &&
              rule.cfa_offset < 1 << 23 && (from_sp || rule.cfa_register == architecture.frame_pointer);
  CompactRule compact{.cfa_offset = static_cast<int32_t>(rule.cfa_offset),
                      .kind = from_sp ? Kind::kFromSp : Kind::kFromFp};
  for (const RegisterRule& saved : rule.registers) {
    const bool in_slot = saved.kind == RegisterRule::Kind::kAtCfaOffset && saved.offset < 0 &&
                         std::in_range<int16_t>(saved.offset);
    const bool unchanged = saved.kind == RegisterRule::Kind::kInRegister && saved.offset == saved.number;
    if (saved.number == rule.return_address) {
      if (saved.kind == RegisterRule::Kind::kUndefined) return {.kind = Kind::kRoot};
      fits = fits && in_slot;
      compact.return_offset = static_cast<int16_t>(saved.offset);
    } else if (saved.number == architecture.frame_pointer && !unchanged) {
      fits = fits && in_slot;
      compact.fp_offset = static_cast<int16_t>(saved.offset);
    } else if (saved.number == architecture.stack_pointer) {
      fits = fits && saved.kind == RegisterRule::Kind::kCfaOffset && saved.offset == 0;
    }
  }
  return fits && compact.return_offset != 0 ? compact : CompactRule{.kind = Kind::kGeneral};
}

bool CompactRule::KeepsFrameRecord(const Architecture& architecture) const {
  if (fp_offset == 0 || return_offset != fp_offset + architecture.word_size) return false;
  // The aarch64 ABI has every function that stores the pair point at it, though the CFA may follow SP.
  return kind == Kind::kFromFp ? cfa_offset == -fp_offset : architecture.arch == Arch::kAarch64;
}

bool GeneralStep(const Architecture& architecture, const FrameRule& rule, const StackDump& dump,
                 Registers& registers) {
  const std::optional<uint64_t> unwrapped_cfa = CfaOf(rule, registers, dump);
  if (!unwrapped_cfa) return false;
  const uint64_t cfa = architecture.Wrap(*unwrapped_cfa);
  const FrameCursor callee = FrameCursor::Of(architecture, registers);

  Registers caller = registers;
  // Scratch registers stay too: only assembly that knows its callee leaves one alone has a rule that uses it.
  caller.Set(architecture.link_register, std::nullopt);
  caller.Set(architecture.stack_pointer, cfa);
  for (const RegisterRule& saved : rule.registers) {
    std::optional<uint64_t> value = ResultOf(saved, cfa, registers, dump);
    if (value) value = architecture.Wrap(*value);
    const bool by_expression = saved.kind == RegisterRule::Kind::kAtExpression;
    if (value && (by_expression || saved.kind == RegisterRule::Kind::kAtCfaOffset)) {
      // Compilers keep a register's rule in force after the epilogue has restored the register. Such a stale
      // rule shows by its slot: below the stack pointer or, if the slot is relative to the register itself,
      // outside the frame.
      const bool restored = !rule.signal_frame && (*value < callee.sp || (by_expression && *value >= cfa));
      const bool is_pc = saved.number == architecture.program_counter;
      value = restored && !is_pc ? registers.Get(saved.number) : dump.Word(*value);
    }
    caller.Set(saved.number, value);
  }

  const std::optional<uint64_t> pc = caller.Get(rule.return_address);
  const std::optional<uint64_t> sp = caller.Get(architecture.stack_pointer);
  if (!pc || !sp) return false;
  if (!rule.signal_frame) {
    if (!FrameCursor{.pc = *pc, .sp = *sp}.IsFurtherOutThan(callee)) return false;
    // The call overwrote it, so it does not hold the caller's own return address.
    if (rule.return_address == architecture.link_register)
      caller.Set(architecture.link_register, std::nullopt);
  }
  caller.Set(architecture.program_counter, pc);
  registers = caller;
  return true;
}

bool FramePointerStep(const Architecture& architecture, const StackDump& dump, FrameCursor& cursor) {
  // 32-bit ARM has several frame layouts and two frame registers, so any reading would be a guess.
  if (architecture.arch == Arch::kArm || cursor.fp < cursor.sp || cursor.fp % architecture.word_size != 0) {
    return false;
  }
  const int16_t word = architecture.word_size;
  return CompactStep({.cfa_offset = 2 * word,
                      .kind = CompactRule::Kind::kFromFp,
                      .return_offset = static_cast<int16_t>(-word),
                      .fp_offset = static_cast<int16_t>(-2 * word)},
                     dump.PartWith(cursor.fp + word), cursor);
}

std::optional<uint64_t> StackPointerBelowRecord(const CompactRule& rule, uint64_t frame_pointer) {
  if (rule.kind != CompactRule::Kind::kFromSp || rule.fp_offset == 0) return std::nullopt;
  return frame_pointer - rule.fp_offset - rule.cfa_offset;
}

}  // namespace ptop
