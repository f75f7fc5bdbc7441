#pragma once

#include <optional>
#include <vector>

#include "arch/frame_rule.h"
#include "symbols/elf/elf_file.h"

namespace ptop {

// One stub of a procedure linkage table, or the table's header, as its code shows it.
struct PltShape {
  AddressRange range;
  std::optional<ElfAddress> slot;      // The GOT entry that it jumps through.
  std::optional<uint32_t> relocation;  // The number that it hands to the lazy binder.
  uint8_t pushed_before = 0;           // Bytes on the stack, over those of the call, when it starts.
  uint8_t pushes = 0;                  // Bytes that it adds,
  uint8_t push_end = 0;                // once it is this far.
};

// In order. Code of an unknown shape gives none.
std::vector<PltShape> FindPltShapes(const ElfFile& elf, ElfAddress start, Bytes code);
FrameRule PltRuleAt(Arch arch, const PltShape& shape, ElfAddress address);

}  // namespace ptop
