#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace ptop {

enum class Arch : uint8_t { kUnknown, kX86_64, kI386, kAarch64, kArm };

inline constexpr uint8_t kNoRegister = 0xff;
// Enough for the general registers of every architecture, by DWARF number.
inline constexpr size_t kMaxDwarfRegisters = 33;

// What the rest of ptop must know about an instruction set. Registers go by DWARF number unless named perf.
struct Architecture {
  Arch arch = Arch::kUnknown;
  std::string_view name;
  uint8_t word_size = 8;
  uint8_t stack_pointer = kNoRegister;
  uint8_t frame_pointer = kNoRegister;
  uint8_t link_register = kNoRegister;
  uint8_t program_counter = kNoRegister;
  // Bit N is set if a call preserves register N.
  uint64_t callee_saved = 0;
  // What a process with the 32-bit ABI runs under this kernel.
  Arch compat = Arch::kUnknown;
  // The general registers, as sample_regs_user and sample_regs_intr take them.
  uint64_t perf_mask = 0;
  // Both by perf's number. Names are spelled as `perf report -D` does.
  std::span<const std::string_view> perf_names;
  std::span<const uint8_t> perf_to_dwarf;

  // Arithmetic on registers wraps at the word size.
  uint64_t Wrap(uint64_t value) const { return word_size == 4 ? static_cast<uint32_t>(value) : value; }
  // In any letter case.
  std::optional<int> PerfRegisterNamed(std::string_view wanted) const;
};

const Architecture& ArchitectureOf(Arch arch);
Arch HostArch();
// From uname's machine, which is what perf.data records.
Arch ArchNamed(std::string_view machine);
Arch ArchOfElfMachine(int e_machine);

}  // namespace ptop
