#pragma once

#include <cstddef>
#include <optional>

#include "arch/architecture.h"
#include "base/byte_reader.h"
#include "base/code_details.h"

namespace ptop {

// Sets the flow and the direct target of a disassembled instruction.
void ClassifyFlow(Arch arch, Instruction& instruction);
// Where an x86-64 jump or call through memory that is addressed from RIP finds its target.
std::optional<ElfAddress> SlotOfIndirectBranch(const Instruction& instruction);
// The size of a VEX or EVEX instruction, or zero. Capstone lacks much of AVX-512, which the C library's
// hottest functions use, and one wrong size would garble all that follows.
size_t VectorInstructionSize(Bytes code);

}  // namespace ptop
