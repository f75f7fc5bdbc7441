#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <optional>
#include <vector>

#include "arch/frame_rule.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/section_image.h"

namespace ptop {

// One file's .eh_frame or .debug_frame, held whole. One thread at a time.
class CallFrameInfo {
 public:
  // Null if the file has none that can be read.
  static std::unique_ptr<CallFrameInfo> FromEhFrame(const std::shared_ptr<const ElfFile>& elf);
  static std::unique_ptr<CallFrameInfo> FromDebugFrame(const std::shared_ptr<const ElfFile>& elf);
  CallFrameInfo(const CallFrameInfo&) = delete;
  ~CallFrameInfo();

  std::optional<FrameRule> RuleAt(ElfAddress address);
  // What each FDE covers, in order.
  const std::vector<AddressRange>& Ranges();
  Bytes header() const { return image_->bytes(0); }
  Bytes frames() const { return image_->bytes(1); }
  size_t memory_bytes() const;

 private:
  explicit CallFrameInfo(std::shared_ptr<const ElfFile> elf) : elf_(std::move(elf)) {}

  std::shared_ptr<const ElfFile> elf_;
  std::unique_ptr<SectionImage> image_;
  Dwarf* dwarf_ = nullptr;  // It owns the CFI of a .debug_frame.
  Dwarf_CFI* cfi_ = nullptr;
  std::optional<std::vector<AddressRange>> ranges_;
  size_t lookups_ = 0;
};

}  // namespace ptop
