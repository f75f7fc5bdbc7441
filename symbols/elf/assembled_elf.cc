#include "symbols/elf/assembled_elf.h"

#include <elf.h>

#include <cstring>
#include <string>

namespace ptop {
namespace {

// The layout: the file header, the sections, their names, and their headers.
template <typename FileHeader, typename SectionHeader>
std::string AssembledImage(uint16_t machine, const std::vector<LooseSection>& sections) {
  std::string image(sizeof(Elf64_Ehdr), '\0'), names(1, '\0');
  std::vector<SectionHeader> headers(1);
  const auto add = [&](uint32_t type, uint32_t name, std::string_view bytes, ElfAddress address) {
    SectionHeader& header = headers.emplace_back();
    header.sh_name = name;
    header.sh_type = type;
    header.sh_addr = address.value;
    header.sh_offset = image.size();
    header.sh_size = bytes.size();
    image.append(bytes).append(8 - bytes.size() % 8, '\0');
  };
  for (const LooseSection& section : sections) {
    if (section.bytes.empty()) continue;
    add(SHT_PROGBITS, names.size(), AsText(section.bytes), section.address);
    (names += section.name) += '\0';
  }
  add(SHT_STRTAB, 0, names, {});

  FileHeader file = ElfHeaderFor<FileHeader, SectionHeader>(machine, headers.size());
  file.e_shoff = image.size();
  std::memcpy(image.data(), &file, sizeof file);
  return image.append(AsText(std::as_bytes(std::span(headers))));
}

}  // namespace

std::shared_ptr<const ElfFile> AssembleElf(uint16_t machine, uint8_t word_size,
                                           const std::vector<LooseSection>& sections) {
  return ElfFile::Open(TargetFile::InMemory(word_size == 8
                                                ? AssembledImage<Elf64_Ehdr, Elf64_Shdr>(machine, sections)
                                                : AssembledImage<Elf32_Ehdr, Elf32_Shdr>(machine, sections)))
      .value_or(nullptr);
}

}  // namespace ptop
