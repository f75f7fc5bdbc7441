#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "arch/frame_rule.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/section_image.h"

namespace ptop {

bool IsGoBinary(const ElfFile& elf);

// The table (pclntab) with which the Go runtime, from 1.16 on, names and unwinds its own functions. Stripping
// leaves it in place. Only the blocks that are asked about are read. One thread at a time.
class GoTable {
 public:
  struct Function {
    std::string_view name;  // It lives as long as the table.
    AddressRange range;
    uint32_t stack_table = 0;  // Zero for C code that the Go linker took in.
    bool outermost = false;
    bool switches_stacks = false;
  };

  // Null if the file has none.
  static std::unique_ptr<GoTable> Open(const std::shared_ptr<const ElfFile>& elf);

  std::optional<Function> FunctionAt(ElfAddress address);
  // Nothing where the function switches stacks, as only the frame pointer leads on from there.
  std::optional<FrameRule> RuleAt(const Function& function, ElfAddress address);
  size_t memory_bytes() const { return image_->memory_bytes(); }

 private:
  // How far the stack pointer has moved at an address, and where it first moved.
  struct StackUse {
    int64_t bytes = 0;
    std::optional<ElfAddress> first_move;
  };

  bool ReadHeader(const ElfSection& section, uint64_t offset);
  ElfAddress FindTextStart(ElfAddress field) const;
  uint64_t FunctionTableField(size_t index);
  std::optional<StackUse> StackUseAt(const Function& function, ElfAddress address);
  bool HasSavedRbp(const StackUse& use, ElfAddress address) const;

  std::shared_ptr<const ElfFile> elf_;
  std::unique_ptr<SectionImage> image_;
  uint32_t magic_ = 0;
  uint8_t instruction_unit_ = 1;
  uint8_t field_size_ = 4;
  uint64_t function_count_ = 0;
  ElfAddress text_start_;
  // Offsets in the section.
  uint64_t names_ = 0;
  uint64_t value_tables_ = 0;
  uint64_t functions_ = 0;
};

}  // namespace ptop
