#include "symbols/elf/implied_sections.h"

#include <elf.h>

#include <map>

#include "symbols/elf/encoded_pointer.h"

namespace ptop {
namespace {

// With no size, the section runs to the end of its segment.
void ImplySection(const ElfFile& elf, ElfSection section, std::vector<ElfSection>& sections) {
  const ElfSegment* segment = elf.SegmentAt(section.range.start);
  if (!segment) return;
  if (section.range.size == 0) section.range.size = segment->range.end() - section.range.start;
  section.offset = segment->offset + (section.range.start - segment->range.start);
  sections.push_back(std::move(section));
}

void ImplyEhFrame(const ElfFile& elf, const ElfSegment& header, std::vector<ElfSection>& sections) {
  const std::string bytes = elf.BytesAt(header.range.start, 12).value_or("");
  ByteReader reader(AsBytes(bytes));
  const uint8_t encoding = reader.U32() >> 8;
  const std::optional<uint64_t> frames =
      ReadEncodedPointer(reader, encoding, header.range.start + 4, elf.word_size());
  if (!frames) return;
  ImplySection(elf, {.name = ".eh_frame_hdr", .type = SHT_PROGBITS, .range = header.range}, sections);
  ImplySection(elf, {.name = ".eh_frame", .type = SHT_PROGBITS, .range = {{*frames}}}, sections);
}

void ImplyDynamicSymbols(const ElfFile& elf, const ElfSegment& dynamic, std::vector<ElfSection>& sections) {
  const std::string bytes =
      elf.BytesAt(dynamic.range.start, std::min<uint64_t>(dynamic.range.size, 1 << 16)).value_or("");
  std::map<uint64_t, uint64_t> values;
  for (ByteReader reader(AsBytes(bytes)); !reader.rest().empty();) {
    const uint64_t tag = ReadWord(reader, elf.word_size());
    values[tag] = ReadWord(reader, elf.word_size());
  }
  // No entry gives the table's size, but it ends where the next table starts.
  const uint64_t start = values[DT_SYMTAB];
  uint64_t end = UINT64_MAX;
  for (const uint64_t tag : {DT_STRTAB, DT_VERSYM, DT_VERDEF, DT_VERNEED, DT_HASH, DT_GNU_HASH}) {
    if (values[tag] > start) end = std::min(end, values[tag]);
  }
  if (start == 0 || end == UINT64_MAX) return;
  const auto names = static_cast<uint32_t>(sections.size());
  ImplySection(elf, {.name = ".dynstr", .type = SHT_STRTAB, .range = {{values[DT_STRTAB]}, values[DT_STRSZ]}},
               sections);
  if (sections.size() == names) return;
  ImplySection(elf, {.name = ".dynsym", .type = SHT_DYNSYM, .link = names, .range = {{start}, end - start}},
               sections);
}

}  // namespace

std::vector<ElfSection> ImpliedSections(const ElfFile& elf) {
  constexpr size_t kMostImpliedSections = 64;
  std::vector<ElfSection> sections(1);
  for (const ElfSegment& segment : elf.segments()) {
    if (sections.size() > kMostImpliedSections) break;
    if (segment.type == PT_GNU_EH_FRAME) ImplyEhFrame(elf, segment, sections);
    if (segment.type == PT_DYNAMIC) ImplyDynamicSymbols(elf, segment, sections);
    if (segment.type == PT_ARM_EXIDX && elf.arch() == Arch::kArm)
      ImplySection(elf, {.name = ".ARM.exidx", .type = SHT_ARM_EXIDX, .range = segment.range}, sections);
    if (segment.type == PT_LOAD && segment.executable)
      ImplySection(elf,
                   {.name = ".text", .type = SHT_PROGBITS, .flags = SHF_EXECINSTR, .range = segment.range},
                   sections);
  }
  return sections;
}

}  // namespace ptop
