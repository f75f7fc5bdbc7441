#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <optional>

#include "arch/architecture.h"
#include "base/code_details.h"

namespace ptop {

// Two made-up registers follow the real ones, which go by DWARF number.
inline constexpr uint8_t kZeroRegister = kMaxDwarfRegisters;
inline constexpr uint8_t kSpareRegister = kMaxDwarfRegisters + 1;

// One change to a general register or to a word of memory.
struct RegisterEffect {
  enum class Kind : uint8_t {
    kCopy,      // to = from + number
    kLoad,      // to = the word at from + number
    kStore,     // the word at to + number = from
    kAdd,       // to += from
    kSubtract,  // to -= from
    kAlign,     // to = an address that is not known, but may become the stack pointer
    kClobber,   // to = anything
  };
  Kind kind;
  uint8_t to;
  uint8_t from = kZeroRegister;
  int32_t number = 0;
};

// As much of an instruction as bears on the stack. Code finds its way back to its caller only by moves,
// loads and sums, so a register that changes in another way may go unnoticed.
struct InstructionEffects {
  enum class Flow : uint8_t {
    kNext,
    kBranch,  // To the target, or on.
    kJump,
    kCall,
    kReturn,  // Also a jump to an imported function. The effects set the program counter.
    kTrap,
    kUndecoded,
  };
  bool leaves_for_unknown_code() const {
    return is_jump_to_import || flow == Flow::kUndecoded || (flow == Flow::kJump && !target);
  }

  Flow flow = Flow::kNext;
  uint8_t size = 0;
  bool is_padding = false;
  bool is_jump_to_import = false;
  std::optional<ElfAddress> target;  // Missing for a jump or call through a register.
  absl::InlinedVector<RegisterEffect, 3> effects;
};

// For x86-64 in Intel's syntax, and for aarch64. It reads Capstone's text, which unlike Capstone's
// structures is the same in every version.
InstructionEffects EffectsOf(Arch arch, const Instruction& instruction);

}  // namespace ptop
