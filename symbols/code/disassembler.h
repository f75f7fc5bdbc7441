#pragma once

#include <memory>
#include <vector>

#include "base/code_details.h"
#include "base/status.h"
#include "symbols/binary_tables.h"

namespace ptop {

// Decodes one instruction at a time. One thread at a time.
class InstructionDecoder {
 public:
  static StatusOr<std::unique_ptr<InstructionDecoder>> Open(Arch arch, const DisassemblyOptions& options);
  virtual ~InstructionDecoder() = default;

  // `code` starts with it, and is not empty. What is not understood has the mnemonic `(unknown)`.
  virtual Instruction Decode(ElfAddress address, Bytes code, CodeKind kind) = 0;
};

// The end of a sentence of advice.
std::string HowToInstallDisassembler();

// Every byte of the range is in one instruction: data and unknown opcodes get entries too. `tables` are those
// of `elf`, and name the targets.
StatusOr<std::vector<Instruction>> DisassembleRange(const ElfFile& elf, BinaryTables& tables,
                                                    AddressRange range, const DisassemblyOptions& options);

}  // namespace ptop
