#pragma once

#include <memory>
#include <optional>

#include "arch/frame_rule.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/section_image.h"

namespace ptop {

// The unwind opcodes of ARM's exception ABI as a rule. Nothing if they refuse to unwind or are damaged.
std::optional<FrameRule> DecodeArmUnwindOpcodes(Bytes opcodes);

// 32-bit ARM's .ARM.exidx and .ARM.extab, held whole. A rule describes a function's body, not its prologue or
// epilogue. One thread at a time.
class ArmExceptionIndex {
 public:
  // Null if the file has none.
  static std::unique_ptr<ArmExceptionIndex> Open(const std::shared_ptr<const ElfFile>& elf);

  std::optional<FrameRule> RuleAt(ElfAddress address) const;
  // Narrows `range` to the entry that holds the address. Linkers merge neighbours that unwind alike.
  AddressRange EntryAround(ElfAddress address, AddressRange range) const;
  Bytes index() const { return image_->bytes(0); }
  Bytes table() const { return image_->bytes(1); }
  size_t memory_bytes() const { return image_->memory_bytes(); }

 private:
  ElfAddress TargetOf(size_t word) const;
  size_t EntriesUpTo(ElfAddress address) const;
  std::string OpcodesOf(size_t entry) const;

  std::shared_ptr<const ElfFile> elf_;
  std::unique_ptr<SectionImage> image_;
  ElfAddress start_;
};

}  // namespace ptop
