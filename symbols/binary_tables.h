#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "symbols/binary.h"
#include "symbols/cfi/arm_exception_index.h"
#include "symbols/cfi/call_frame_info.h"
#include "symbols/elf/go_table.h"
#include "symbols/elf/plt_stubs.h"
#include "symbols/elf/symbol_table.h"

namespace ptop {

// Decides which of a binary's tables answers a question, and reads each when it is first needed. One thread
// at a time.
class BinaryTables {
 public:
  BinaryTables(std::shared_ptr<BinaryFiles> files, bool is_vdso);

  FunctionRange FunctionAt(ElfAddress address);
  std::optional<FunctionRange> DataAt(ElfAddress address);
  std::optional<FrameRule> RuleAt(ElfAddress address);
  CodeKind KindAt(ElfAddress address);
  // The function whose address the loader puts in a GOT entry, or empty.
  std::string ImportAt(ElfAddress slot);
  UnwindSections unwind_sections();
  bool has_symbol_table();
  bool has_unwind_data();
  size_t memory_bytes() const;

 private:
  // Empty until tried, and then null if the binary has no such table.
  template <typename Table>
  using Lazy = std::optional<std::unique_ptr<Table>>;

  std::vector<SymbolTable::Origin> SymbolSources();
  SymbolTable& functions();
  GoTable* go();
  CallFrameInfo* eh_frame();
  CallFrameInfo* debug_frame();
  ArmExceptionIndex* arm_index();

  PltStubs::Namer ExactNamer();
  FunctionRange UncoveredCodeAt(ElfAddress address);
  // The code between the symbols on either side of an address that none covers.
  AddressRange GapAround(ElfAddress address);
  // A symbol without a size names the code that follows it, past its own labels.
  FunctionRange LabelledCodeAt(ElfAddress address);
  void JoinLabels(const std::vector<SymbolTable::Label>& labels);
  std::string_view VdsoEntryThatJumpsTo(ElfAddress address);

  std::shared_ptr<BinaryFiles> files_;
  std::shared_ptr<const ElfFile> elf_;
  bool is_vdso_;
  PltStubs plt_;
  Lazy<SymbolTable> functions_, variables_;
  Lazy<GoTable> go_;
  Lazy<CallFrameInfo> eh_frame_, debug_frame_;
  Lazy<ArmExceptionIndex> arm_index_;
  size_t mini_debug_bytes_ = 0;
  std::map<ElfAddress, FunctionRange> labelled_;  // By start.
  bool joining_labels_ = false;
};

}  // namespace ptop
