#pragma once

#include <array>

#include "arch/architecture.h"

namespace ptop {

inline constexpr std::array<std::string_view, 24> kX86PerfNames = {
    "AX", "BX", "CX", "DX", "SI", "DI", "BP",  "SP",  "IP",  "FLAGS", "CS",  "SS",
    "DS", "ES", "FS", "GS", "R8", "R9", "R10", "R11", "R12", "R13",   "R14", "R15"};

inline constexpr std::array<uint8_t, 24> kX86_64PerfToDwarf = {
    0,  3,           2,           1,           4,           5,           6,           7,
    16, kNoRegister, kNoRegister, kNoRegister, kNoRegister, kNoRegister, kNoRegister, kNoRegister,
    8,  9,           10,          11,          12,          13,          14,          15};
inline constexpr std::array<uint8_t, 9> kI386PerfToDwarf = {0, 3, 1, 2, 6, 7, 5, 4, 8};

inline constexpr Architecture kX86_64Architecture{
    .arch = Arch::kX86_64,
    .name = "x86_64",
    .word_size = 8,
    .stack_pointer = 7,
    .frame_pointer = 6,
    .program_counter = 16,
    .callee_saved = 0xf048,  // RBX, RBP, R12 to R15.
    .compat = Arch::kI386,
    .perf_mask = 0xff0fff,  // The kernel refuses DS, ES, FS and GS.
    .perf_names = kX86PerfNames,
    .perf_to_dwarf = kX86_64PerfToDwarf,
};

inline constexpr Architecture kI386Architecture{
    .arch = Arch::kI386,
    .name = "i386",
    .word_size = 4,
    .stack_pointer = 4,
    .frame_pointer = 5,
    .program_counter = 8,
    .callee_saved = 0xe8,  // EBX, EBP, ESI, EDI.
    .compat = Arch::kI386,
    .perf_mask = 0xffff,
    .perf_names = std::span(kX86PerfNames).first(16),
    .perf_to_dwarf = kI386PerfToDwarf,
};

}  // namespace ptop
