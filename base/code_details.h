#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/addresses.h"

namespace ptop {

// What symbols/ finds out about code and the views show. All text is untrusted.

struct SourceFrame {
  std::string symbol;  // Mangled where the debug info has that.
  std::string file;
  uint32_t line = 0;
};

struct DisassemblyOptions {
  bool intel_syntax = false;
};

struct Instruction {
  enum class Flow { kPlain, kJump, kCall, kReturn };

  ElfAddress address;
  std::string bytes;
  std::string mnemonic;
  std::string operands;
  Flow flow = Flow::kPlain;
  std::optional<ElfAddress> target;  // Of a direct jump or call.
  // The function that holds the target, where that is another one. The symbol is empty if it has no name.
  std::string target_symbol;
  ElfAddress target_start;
  uint64_t target_size = 0;
};

}  // namespace ptop
