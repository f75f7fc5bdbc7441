#pragma once

#include <array>

#include "arch/architecture.h"

namespace ptop {

inline constexpr std::array<std::string_view, 33> kAarch64PerfNames = {
    "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10",
    "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
    "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "lr",  "sp",  "pc"};
inline constexpr std::array<std::string_view, 16> kArmPerfNames = {
    "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "fp", "ip", "sp", "lr", "pc"};

// On ARM, perf and DWARF number the registers alike.
inline constexpr std::array<uint8_t, 33> kArmPerfToDwarf = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                                            11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                                            22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};

inline constexpr Architecture kAarch64Architecture{
    .arch = Arch::kAarch64,
    .name = "aarch64",
    .word_size = 8,
    .stack_pointer = 31,
    .frame_pointer = 29,
    .link_register = 30,
    .program_counter = 32,
    .callee_saved = 0x3ff80000,  // X19 to X29.
    .compat = Arch::kArm,
    .perf_mask = 0x1ffffffff,
    .perf_names = kAarch64PerfNames,
    .perf_to_dwarf = kArmPerfToDwarf,
};

inline constexpr Architecture kArmArchitecture{
    .arch = Arch::kArm,
    .name = "arm",
    .word_size = 4,
    .stack_pointer = 13,
    .frame_pointer = 11,
    .link_register = 14,
    .program_counter = 15,
    .callee_saved = 0xff0,  // R4 to R11.
    .compat = Arch::kArm,
    .perf_mask = 0xffff,
    .perf_names = kArmPerfNames,
    .perf_to_dwarf = std::span(kArmPerfToDwarf).first(16),
};

}  // namespace ptop
