#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/addresses.h"
#include "base/code_details.h"
#include "base/status.h"

namespace ptop {

// Slow questions about one module. It has handles and a lock of its own, so any thread but the reader
// and the resolver may ask, and none holds them up. An error says why there is no answer, and what to do.
class CodeInspector {
 public:
  virtual ~CodeInspector() = default;

  // The functions at an address, innermost first; all but the last are inlined. Empty without debug info.
  virtual std::vector<SourceFrame> FramesAt(ElfAddress address) = 0;
  virtual StatusOr<std::vector<Instruction>> Disassemble(ElfAddress start, uint64_t size,
                                                         const DisassemblyOptions& options) = 0;
  // The lines of a file that FramesAt named.
  virtual StatusOr<std::vector<std::string>> ReadSource(const std::string& file) = 0;
};

}  // namespace ptop
