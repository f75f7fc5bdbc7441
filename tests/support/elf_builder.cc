#include "tests/support/elf_builder.h"

#include <cstring>

namespace ptop {
namespace {

template <typename Header>
std::string TextOfElfHeader(const Header& header) {
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

template <typename FileHeader, typename SegmentHeader, typename SectionHeader>
std::string LayOutElf(uint16_t machine, std::vector<FakeSection> sections) {
  sections.push_back({.name = ".shstrtab", .bytes = std::string(1, '\0'), .type = SHT_STRTAB, .flags = 0});
  std::string image(kFirstFakeSection, '\0');
  std::string table(sizeof(SectionHeader), '\0');
  for (const FakeSection& section : sections) {
    SectionHeader header{.sh_type = section.type};
    header.sh_name = sections.back().bytes.size();
    sections.back().bytes += section.name + '\0';
    header.sh_flags = section.flags;
    header.sh_addr = header.sh_offset = image.size();
    header.sh_size = section.bytes.size();
    image += section.bytes;
    table += TextOfElfHeader(header);
  }
  image.resize((image.size() + 7) / 8 * 8);

  SegmentHeader segment{.p_type = PT_LOAD, .p_flags = PF_R | PF_X};
  segment.p_filesz = segment.p_memsz = image.size();
  FileHeader file{.e_type = ET_DYN, .e_machine = machine, .e_version = EV_CURRENT};
  std::memcpy(file.e_ident, ELFMAG, SELFMAG);
  file.e_ident[EI_CLASS] = sizeof file == sizeof(Elf64_Ehdr) ? ELFCLASS64 : ELFCLASS32;
  file.e_ident[EI_DATA] = ELFDATA2LSB;
  file.e_ident[EI_VERSION] = EV_CURRENT;
  file.e_phoff = file.e_ehsize = sizeof file;
  file.e_phentsize = sizeof segment;
  file.e_phnum = 1;
  file.e_shoff = image.size();
  file.e_shentsize = sizeof(SectionHeader);
  file.e_shnum = sections.size() + 1;
  file.e_shstrndx = sections.size();
  return image.replace(0, sizeof file + sizeof segment, TextOfElfHeader(file) + TextOfElfHeader(segment)) +
         table;
}

}  // namespace

std::string BuildElf(Arch arch, std::vector<FakeSection> sections) {
  if (arch == Arch::kX86_64 || arch == Arch::kAarch64) {
    return LayOutElf<Elf64_Ehdr, Elf64_Phdr, Elf64_Shdr>(arch == Arch::kX86_64 ? EM_X86_64 : EM_AARCH64,
                                                         std::move(sections));
  }
  return LayOutElf<Elf32_Ehdr, Elf32_Phdr, Elf32_Shdr>(arch == Arch::kArm ? EM_ARM : EM_386,
                                                       std::move(sections));
}

}  // namespace ptop
