#include "symbols/elf/relocations.h"

#include "symbols/elf/section_image.h"

namespace ptop {

void ForEachRelocation(const std::shared_ptr<const ElfFile>& elf, const ElfSection& section,
                       const std::function<void(const Relocation&)>& visit) {
  const std::unique_ptr<SectionImage> image = SectionImage::Loaded(elf, {&section});
  Elf_Data* data = image ? image->data(0) : nullptr;
  if (section.type == SHT_RELA) {
    GElf_Rela entry;
    for (int index = 0; gelf_getrela(data, index, &entry); ++index)
      visit({{entry.r_offset}, static_cast<uint32_t>(GELF_R_SYM(entry.r_info)), entry.r_addend});
  } else {
    GElf_Rel entry;
    for (int index = 0; gelf_getrel(data, index, &entry); ++index)
      visit({{entry.r_offset}, static_cast<uint32_t>(GELF_R_SYM(entry.r_info))});
  }
}

std::vector<const ElfSection*> LoadedRelocationSections(const ElfFile& elf) {
  std::vector<const ElfSection*> sections;
  for (const char* name :
       {".rela.plt", ".rel.plt", ".rela.iplt", ".rel.iplt", ".rela.dyn", ".rel.dyn", ".rela"}) {
    if (const ElfSection* section = elf.Section(name)) sections.push_back(section);
  }
  return sections;
}

uint64_t RelocatedWordAt(const std::shared_ptr<const ElfFile>& elf, ElfAddress place) {
  uint64_t word = elf->WordAt(place);
  for (const ElfSection* section : LoadedRelocationSections(*elf)) {
    if (word != 0) break;
    ForEachRelocation(elf, *section, [&](const Relocation& relocation) {
      if (relocation.place == place && relocation.symbol == 0) word = relocation.addend.value_or(0);
    });
  }
  return word;
}

}  // namespace ptop
