#include "symbols/dwarf/dwarf_file.h"

#include <dwarf.h>

#include <array>

namespace ptop {
namespace {

// The first three are read piece by piece. Without .gnu_debugaltlink, libdw has no file to look for.
constexpr std::array<std::string_view, 9> kDwarfSections = {
    ".debug_info", ".debug_line",   ".debug_str",      ".debug_abbrev",     ".debug_line_str",
    ".debug_addr", ".debug_ranges", ".debug_rnglists", ".debug_str_offsets"};
constexpr size_t kInfoSection = 0;
constexpr size_t kLineSection = 1;
constexpr size_t kStringSection = 2;
// Room for the attributes of any one entry that is looked at.
constexpr uint64_t kDwarfEntryBytes = 1024;
// libdw's tables are about ten times their size in the file.
constexpr uint64_t kLineBytesPerStart = 2 << 20;

std::optional<uint64_t> OffsetWithin(Bytes bytes, const void* pointer) {
  const uintptr_t offset = reinterpret_cast<uintptr_t>(pointer) - reinterpret_cast<uintptr_t>(bytes.data());
  return offset < bytes.size() ? std::optional<uint64_t>(offset) : std::nullopt;
}

}  // namespace

StatusOr<std::unique_ptr<DwarfFile>> DwarfFile::Open(const std::shared_ptr<const ElfFile>& elf,
                                                     std::unique_ptr<DwarfFile> supplement) {
  std::vector<const ElfSection*> sections;
  sections.reserve(kDwarfSections.size() + 1);
  for (const std::string_view name : kDwarfSections) sections.push_back(elf->Section(name));
  // libdw refuses a supplement that has only strings, unless it sees a section of another kind.
  const ElfSection* strings = sections[kStringSection];
  std::unique_ptr<DwarfFile> file(new DwarfFile);
  if (strings && !sections[kInfoSection] && !sections[kLineSection]) {
    file->stand_in_ = *strings;
    file->stand_in_.name = strings->name.starts_with(".z") ? ".zdebug_line" : ".debug_line";
    sections[kLineSection] = &file->stand_in_;
  }
  ASSIGN_OR_RETURN(file->image_, SectionImage::Create(elf, sections, kMostDwarfBytes));
  uint64_t whole_bytes = 0;
  for (size_t section = kStringSection + 1; section < sections.size(); ++section) {
    if ((whole_bytes += file->image_->bytes(section).size()) > kMostTableBytes)
      return Failure("its DWARF tables are larger than the limit of {} MiB", kMostTableBytes >> 20);
    file->image_->Load(section);
  }
  file->supplement_ = std::move(supplement);
  if (!file->StartLibdw()) return Failure("libdw: {}", dwarf_errmsg(-1));
  file->FindUnits();
  return file;
}

bool DwarfFile::StartLibdw() {
  dwarf_end(dwarf_);
  dwarf_ = dwarf_begin_elf(image_->handle(), DWARF_C_READ, nullptr);
  if (dwarf_ && supplement_) dwarf_setalt(dwarf_, supplement_->dwarf_);
  line_bytes_ = 0;
  return dwarf_ != nullptr;
}

// Not through dwarf_get_units, which would open the .dwo files that units name.
void DwarfFile::FindUnits() {
  Dwarf_Off next = 0;
  size_t header_size = 0;
  for (Dwarf_Off offset = 0; !image_->Load(kInfoSection, offset, kDwarfEntryBytes).empty(); offset = next) {
    if (dwarf_nextcu(dwarf_, offset, &next, &header_size, nullptr, nullptr, nullptr) != 0 || next <= offset)
      break;
    units_.push_back({offset, offset + header_size, next});
  }
}

std::optional<Dwarf_Die> DwarfFile::EntryAt(uint64_t offset) {
  Dwarf_Die die;
  if (image_->Load(kInfoSection, offset, kDwarfEntryBytes).empty() || !dwarf_offdie(dwarf_, offset, &die))
    return std::nullopt;
  return die;
}

void DwarfFile::FinishUnit(const Unit& unit) {
  // libdw looks at the start of any unit at any time.
  const uint64_t body = unit.entry + kDwarfEntryBytes;
  if (body < unit.end) image_->Unload(kInfoSection, body, unit.end - body);
  if (line_bytes_ < kLineBytesPerStart) return;
  image_->Unload(kLineSection, 0, UINT64_MAX);
  StartLibdw();
}

Bytes DwarfFile::LoadUnit(const Unit& unit) {
  const uint64_t size = unit.end - unit.offset;
  return size > kMostTableBytes ? Bytes() : image_->Load(kInfoSection, unit.offset, size);
}

bool DwarfFile::LoadLines(Dwarf_Die& unit) {
  constexpr uint32_t kDwarf64 = 0xffffffff;
  Dwarf_Attribute attribute;
  Dwarf_Word offset = 0;
  if (dwarf_formudata(dwarf_attr(&unit, DW_AT_stmt_list, &attribute), &offset) != 0) return false;
  // libdw builds the table's paths from these.
  StringOf(unit, DW_AT_comp_dir);
  StringOf(unit, DW_AT_name);
  ByteReader header(image_->Load(kLineSection, offset, 12));
  uint64_t length = header.U32();
  if (length == kDwarf64) length = header.U64();
  if (length > kMostTableBytes) return false;
  line_bytes_ += length;
  return !image_->Load(kLineSection, offset, length + 12).empty();
}

std::string_view DwarfFile::LoadString(const char* text) {
  for (const size_t section : {kStringSection, kInfoSection}) {
    if (const auto offset = OffsetWithin(image_->bytes(section), text))
      return image_->LoadString(section, *offset);
  }
  return supplement_ ? supplement_->LoadString(text) : text;
}

std::string_view DwarfFile::StringOf(Dwarf_Die& die, unsigned attribute) {
  Dwarf_Attribute value;
  const char* text = dwarf_formstring(dwarf_attr(&die, attribute, &value));
  return text ? LoadString(text) : "";
}

bool DwarfFile::LoadEntry(const void* entry) {
  if (const auto offset = OffsetWithin(image_->bytes(kInfoSection), entry))
    return !image_->Load(kInfoSection, *offset, kDwarfEntryBytes).empty();
  return supplement_ && supplement_->LoadEntry(entry);
}

bool DwarfFile::Follow(Dwarf_Die& die, unsigned attribute) {
  Dwarf_Attribute value;
  Dwarf_Die target;
  // To find a type unit by its signature, libdw would go through units that are not loaded.
  if (!dwarf_attr(&die, attribute, &value) || value.form == DW_FORM_ref_sig8 ||
      !dwarf_formref_die(&value, &target) || !LoadEntry(target.addr))
    return false;
  die = target;
  return true;
}

}  // namespace ptop
