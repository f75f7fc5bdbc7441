#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/code_details.h"
#include "base/status.h"
#include "symbols/binary.h"

namespace ptop {

class SourceIndex;

// Lines, inlined frames, disassembly and source of a binary. It shares only the Binary's files, so it may
// live on another thread, and it notices when a debug file is added. It reads nothing until it is asked. One
// thread at a time.
class CodeReader {
 public:
  explicit CodeReader(const Binary& binary);
  ~CodeReader();

  // Innermost first; all but the last are inlined. Empty without debug info.
  std::vector<SourceFrame> FramesAt(ElfAddress address);
  StatusOr<std::vector<Instruction>> Disassemble(ElfAddress start, uint64_t size,
                                                 const DisassemblyOptions& options);
  StatusOr<std::vector<std::string>> ReadSource(const std::string& file);

 private:
  void CatchUp();

  std::shared_ptr<BinaryFiles> files_;
  bool is_vdso_;
  int generation_ = 0;
  bool tried_sources_ = false;
  std::unique_ptr<SourceIndex> sources_;
  std::unique_ptr<BinaryTables> tables_;
};

}  // namespace ptop
