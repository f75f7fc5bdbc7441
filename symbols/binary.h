#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arch/architecture.h"
#include "arch/frame_rule.h"
#include "base/addresses.h"
#include "base/byte_reader.h"
#include "base/status.h"
#include "symbols/binary_files.h"
#include "symbols/elf/symbol_table.h"
#include "symbols/files/target_file.h"

namespace ptop {

class BinaryTables;

struct FunctionRange {
  std::string_view symbol;  // Still mangled; empty for nameless code. It lives as long as the Binary.
  ElfAddress start;
  uint64_t size = 0;
};

// What libunwind needs to find a binary's unwind data.
struct UnwindSections {
  struct Section {
    ElfAddress address;
    Bytes bytes;
  };
  Section eh_frame_hdr, eh_frame, arm_exidx, arm_extab;
};

// Names and unwind rules of one ELF file, of any architecture. Open reads only the headers; the rest is read
// when it is first needed, and never mapped, so a file that changes under ptop gives no answers, not wrong
// ones. Resolver thread only.
class Binary {
 public:
  static StatusOr<std::shared_ptr<Binary>> Open(std::shared_ptr<TargetFile> file, DebugSearch search);
  // For the vdso, which has no file.
  static StatusOr<std::shared_ptr<Binary>> FromImage(std::string image, DebugSearch search);

  Binary(std::shared_ptr<BinaryFiles> files, bool is_vdso);
  Binary(const Binary&) = delete;
  ~Binary();

  Arch arch() const;
  const std::string& build_id() const;  // Hexadecimal, or empty.
  ElfAddress entry_point() const;
  // Through the loadable segment that holds it, an executable one first.
  std::optional<ElfAddress> AddressOf(FileOffset offset) const;
  // Of a symbol of any type. It searches the whole table.
  std::optional<AddressRange> RangeOfSymbol(std::string_view name);
  std::optional<ElfAddress> AddressOfSymbol(std::string_view name);
  // The dynamic symbols, or in a static program its own table. It looks at each.
  void VisitExportedSymbols(std::string_view prefix, const SymbolVisitor& visit);
  // Whether the file has been overwritten in place since it was opened.
  bool changed() const;

  // The symbol that covers the address; else the range of its unwind entry; else the gap between the
  // neighbouring functions.
  FunctionRange FunctionAt(ElfAddress address);
  // Where the compiler has moved a function's seldom-run blocks, even if the file is stripped. It is found by
  // the first conditional jump out of the function's first 2 KiB. x86 only, where compilers do this.
  std::optional<AddressRange> ColdPartOf(AddressRange function);
  // A variable, for memory samples.
  std::optional<FunctionRange> DataAt(ElfAddress address);
  // From .eh_frame, .debug_frame, Go's tables, .ARM.exidx, or the known shape of a PLT stub.
  std::optional<FrameRule> RuleAt(ElfAddress address);
  // Up to `size` bytes of code.
  std::string CodeAt(ElfAddress address, size_t size);
  const UnwindSections& unwind_sections();

  bool is_go();
  // More names than the dynamic symbols.
  bool has_symbol_table();
  bool has_debug_info();
  // For any function but the start-up code, which has it whatever the compiler's flags.
  bool has_unwind_data();
  // Whether GNAT made part of it.
  bool has_ada();
  // Takes a downloaded debug file, if its build id matches. Earlier answers may then be worth asking again.
  Status AddDebugFile(std::shared_ptr<TargetFile> file, std::shared_ptr<TargetFile> supplement = nullptr);
  // Whether some answers were poor because a mount had stalled, and are now worth asking again. It is free
  // unless there was a stall.
  bool TakeRecovery();
  // What it holds in memory now.
  size_t memory_bytes() const;

  // What another thread needs to read the same binary.
  const std::shared_ptr<BinaryFiles>& files() const { return files_; }
  bool is_vdso() const { return is_vdso_; }

 private:
  BinaryTables& tables();

  std::shared_ptr<BinaryFiles> files_;
  bool is_vdso_;
  // The last is in use. The others, a few at most, stay for the names that they have given out.
  std::vector<std::unique_ptr<BinaryTables>> tables_;
  bool tables_are_stale_ = true;
  UnwindSections unwind_sections_;
};

}  // namespace ptop
