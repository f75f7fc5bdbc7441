#pragma once

#include <cstdint>
#include <string_view>

#include "arch/architecture.h"
#include "collector/runtimes/process_memory.h"

// The few instructions of V8's that tell where a leaf's caller is.
namespace ptop::v8 {

// How far into the code its frame pointer is set. Zero for code that takes over an interpreter's frame.
uint32_t FrameSetUpSize(Arch arch, std::string_view first_instructions);
// Whether the frame pointer is already the caller's again.
bool IsInEpilogue(Arch arch, ProcessMemory& memory, uint64_t pc);
bool IsAfterCall(Arch arch, ProcessMemory& memory, uint64_t address);

}  // namespace ptop::v8
