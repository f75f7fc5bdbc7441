#pragma once

#include <memory>
#include <optional>
#include <string>

#include "collector/modules/address_space.h"
#include "collector/modules/code_module.h"
#include "collector/modules/resolve_options.h"
#include "collector/records/records.h"
#include "hists/names/code_inspector.h"
#include "symbols/binary.h"
#include "symbols/kernel/kernel_symbols.h"

namespace ptop {

// The kernel with its loadable modules and BPF programs. Positions are runtime addresses.
class KernelModule : public CodeModule {
 public:
  KernelModule(const ModuleEnvironment& environment, const ResolveOptions& options,
               const RecordOrigin& origin);

  ElfAddress InstructionAt(uint64_t position) override;
  // Only recordings have these.
  void OnMmap(const MmapRecord& mmap);
  void OnKsymbol(const KsymbolRecord& symbol);
  // For an address that may be a process's too.
  bool Holds(RuntimeAddress address);
  void FollowModuleChanges();
  // Those of the kernel proper, which are otherwise read as samples need them.
  void ReadNames();
  // Why it has no names, with the remedy, or empty.
  std::string WhyNameless() const;
  // Why --vmlinux was not used.
  const Status& image_status() const { return image_status_; }

 private:
  Site Describe(uint64_t position) override;
  void ChooseSymbols();
  Status OpenImage();
  std::optional<FunctionRange> FunctionInImage(uint64_t position);
  std::optional<KernelSymbols::Symbol> SymbolAt(RuntimeAddress address, bool in_image);

  const ResolveOptions& options_;
  const RecordOrigin& origin_;
  AddressSpace recorded_maps_;
  // A symbol and the address that the recording had it at, from which address randomisation is undone.
  std::string reference_symbol_;
  RuntimeAddress reference_address_;
  bool symbols_chosen_ = false;
  std::shared_ptr<KernelSymbols> symbols_;
  uint64_t shift_ = 0;             // From a sample's address to the symbols'.
  std::shared_ptr<Binary> image_;  // --vmlinux, which gives code and lines as well as names.
  std::shared_ptr<CodeInspector> image_inspector_;
  uint64_t image_shift_ = 0;
  ElfAddress image_start_, image_end_;
  Status image_status_;
};

// perf's name for a kernel mapping: `[kernel.kallsyms]`, or `[ath9k_hw]` for a module's file.
std::string KernelMappingName(std::string_view path);

}  // namespace ptop
