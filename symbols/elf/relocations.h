#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "symbols/elf/elf_file.h"

namespace ptop {

struct Relocation {
  ElfAddress place;
  uint32_t symbol = 0;
  std::optional<uint64_t> addend;  // Without one, it is what the file has at `place`.
};

// Visits the entries of a REL or RELA section, in order.
void ForEachRelocation(const std::shared_ptr<const ElfFile>& elf, const ElfSection& section,
                       const std::function<void(const Relocation&)>& visit);
// Those that the loader applies, the PLT's first.
std::vector<const ElfSection*> LoadedRelocationSections(const ElfFile& elf);

// The pointer at `place` in a binary that is loaded at its own addresses, or zero.
uint64_t RelocatedWordAt(const std::shared_ptr<const ElfFile>& elf, ElfAddress place);

}  // namespace ptop
