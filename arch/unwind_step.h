#pragma once

#include <cstdint>
#include <optional>

#include "arch/architecture.h"
#include "arch/frame_rule.h"
#include "arch/registers.h"
#include "arch/stack_dump.h"

namespace ptop {

// The three registers that are enough for nearly every step. An unknown frame pointer is zero.
struct FrameCursor {
  uint64_t pc = 0;
  uint64_t sp = 0;
  uint64_t fp = 0;

  static FrameCursor Of(const Architecture& architecture, const Registers& registers);
  void StoreIn(const Architecture& architecture, Registers& registers) const;
  // A caller's frame must be higher on the stack than its callee's, except across a signal frame. Without
  // this check, a damaged stack could be walked in a circle.
  bool IsFurtherOutThan(const FrameCursor& callee) const {
    return sp > callee.sp || (sp == callee.sp && pc != callee.pc);
  }
};

// A FrameRule boiled down to its effect on a FrameCursor.
struct CompactRule {
  enum class Kind : uint8_t {
    kNone,  // The code has no unwind data.
    kFromSp,
    kFromFp,
    kGeneral,  // It needs GeneralStep.
    kRoot,
  };
  int32_t cfa_offset : 24 = 0;
  Kind kind : 8 = Kind::kNone;
  int16_t return_offset = 0;  // From the CFA.
  int16_t fp_offset = 0;      // From the CFA; zero if the frame leaves the register alone.

  static CompactRule Of(const Architecture& architecture, const FrameRule& rule);
  bool takes_compact_step() const { return kind == Kind::kFromSp || kind == Kind::kFromFp; }
  // Where the compact step reads the return address.
  uint64_t ReturnSlot(const FrameCursor& cursor) const {
    return (kind == Kind::kFromFp ? cursor.fp : cursor.sp) + cfa_offset + return_offset;
  }
  // Whether the frame pointer points at this frame's saved frame pointer and return address.
  bool KeepsFrameRecord(const Architecture& architecture) const;
};

// Each step moves to the caller and returns true, or changes nothing.

[[gnu::always_inline]] inline bool CompactStep(const CompactRule& rule, const StackDump& dump,
                                               FrameCursor& cursor) {
  const uint64_t cfa = (rule.kind == CompactRule::Kind::kFromSp ? cursor.sp : cursor.fp) + rule.cfa_offset;
  const uint64_t return_slot = cfa + rule.return_offset;
  if (!dump.HasWord(return_slot) || cfa <= cursor.sp) return false;
  // In an epilogue the rule still names the slot that was just popped, and the register is already right.
  const uint64_t fp_slot = cfa + rule.fp_offset;
  if (rule.fp_offset != 0 && fp_slot >= cursor.sp)
    cursor.fp = dump.HasWord(fp_slot) ? dump.WordAt(fp_slot) : 0;
  cursor.pc = dump.WordAt(return_slot);
  cursor.sp = cfa;
  return true;
}

bool GeneralStep(const Architecture& architecture, const FrameRule& rule, const StackDump& dump,
                 Registers& registers);

// For code with no unwind data. On aarch64 a frame record can be anywhere in its frame, so the stack pointer
// comes out too low; StackPointerBelowRecord mends it.
bool FramePointerStep(const Architecture& architecture, const StackDump& dump, FrameCursor& cursor);
std::optional<uint64_t> StackPointerBelowRecord(const CompactRule& rule, uint64_t frame_pointer);

}  // namespace ptop
