#pragma once

#include <vector>

#include "base/code_details.h"
#include "base/status.h"
#include "symbols/binary_tables.h"

namespace ptop {

// Every byte of the range is in one instruction: data and unknown opcodes get entries too. `tables` are those
// of `elf`, and name the targets.
StatusOr<std::vector<Instruction>> DisassembleRange(const ElfFile& elf, BinaryTables& tables,
                                                    AddressRange range, const DisassemblyOptions& options);

}  // namespace ptop
