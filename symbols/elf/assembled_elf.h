#pragma once

#include <elf.h>

#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <vector>

#include "symbols/elf/elf_file.h"

namespace ptop {

// Of a file whose section headers follow at once, with that of the names last.
template <typename FileHeader, typename SectionHeader>
FileHeader ElfHeaderFor(uint16_t machine, size_t sections) {
  FileHeader file{};
  std::memcpy(file.e_ident, ELFMAG, SELFMAG);
  file.e_ident[EI_CLASS] = sizeof(FileHeader) == sizeof(Elf64_Ehdr) ? ELFCLASS64 : ELFCLASS32;
  file.e_ident[EI_DATA] = ELFDATA2LSB;
  file.e_ident[EI_VERSION] = file.e_version = EV_CURRENT;
  file.e_type = ET_DYN;
  file.e_machine = machine;
  file.e_shoff = file.e_ehsize = sizeof(Elf64_Ehdr);
  file.e_shentsize = sizeof(SectionHeader);
  file.e_shnum = sections;
  file.e_shstrndx = sections - 1;
  return file;
}

struct LooseSection {
  std::string_view name;
  Bytes bytes;
  ElfAddress address;
};

// An ELF file in memory that holds copies of the sections, for tables that libdw would not find by itself.
// Empty sections are left out. Null if the result cannot be read.
std::shared_ptr<const ElfFile> AssembleElf(uint16_t machine, uint8_t word_size,
                                           const std::vector<LooseSection>& sections);

}  // namespace ptop
