#pragma once

#include <cstdint>
#include <vector>

namespace ptop {

// One DWARF expression operation, as libdw decodes it.
struct DwarfOperation {
  uint8_t atom = 0;
  uint64_t number = 0;
  uint64_t number2 = 0;
  uint64_t offset = 0;  // In the encoded expression; branches count in these.
};

// Where the caller's value of a register is.
struct RegisterRule {
  enum class Kind : uint8_t {
    kUndefined,
    kAtCfaOffset,   // In memory at CFA + offset.
    kCfaOffset,     // It is CFA + offset.
    kInRegister,    // In the register numbered `offset`; its own number if it is unchanged.
    kAtExpression,  // In memory at what the expression gives. It starts with the CFA on its stack.
    kExpression,    // It is what the expression gives.
  };
  uint8_t number = 0;
  Kind kind = Kind::kUndefined;
  int64_t offset = 0;
  std::vector<DwarfOperation> expression;
};

// How to get from a frame to its caller, at one address. Registers go by DWARF number.
struct FrameRule {
  // The CFA is register + offset, or what the expression gives if there is one.
  uint8_t cfa_register = 0;
  int64_t cfa_offset = 0;
  std::vector<DwarfOperation> cfa_expression;
  // Its rule is always listed. kUndefined there marks a thread's root.
  uint8_t return_address = 0;
  // The caller was interrupted: its address is not a return address.
  bool signal_frame = false;
  // Registers that are not listed are unchanged, but for the link register, which is then unknown, and the
  // stack pointer, which is the CFA.
  std::vector<RegisterRule> registers;
};

}  // namespace ptop
