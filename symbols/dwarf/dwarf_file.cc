#include "symbols/dwarf/dwarf_file.h"

#include <dwarf.h>

#include <algorithm>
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
constexpr size_t kAddressSection = 5;
constexpr size_t kRangeSection = 6;
constexpr size_t kRangeListSection = 7;
constexpr size_t kStringOffsetSection = 8;
constexpr uint32_t kDwarf64 = 0xffffffff;
// In front of a split unit's ranges, because the offsets 0 and 1 have other meanings to libdw.
constexpr size_t kSplitRangesPadding = 16;
// Room for the attributes of any one entry that is looked at.
constexpr uint64_t kDwarfEntryBytes = 1024;
// libdw's tables are about ten times their size in the file.
constexpr uint64_t kLineBytesPerStart = 2 << 20;

std::optional<uint64_t> OffsetWithin(Bytes bytes, const void* pointer) {
  const uintptr_t offset = reinterpret_cast<uintptr_t>(pointer) - reinterpret_cast<uintptr_t>(bytes.data());
  return offset < bytes.size() ? std::optional<uint64_t>(offset) : std::nullopt;
}

// The operand of the forms that are indexes, which libdw only follows.
uint64_t IndexIn(const Dwarf_Attribute& value) {
  const bool fixed = value.form >= DW_FORM_strx1 && value.form <= DW_FORM_strx4;
  const unsigned most_bytes = fixed ? value.form - DW_FORM_strx1 + 1 : 5;
  uint64_t index = 0;
  for (unsigned byte = 0; byte < most_bytes; ++byte) {
    index |= uint64_t{value.valp[byte] & (fixed ? 0xffU : 0x7fU)} << byte * (fixed ? 8 : 7);
    if (!fixed && value.valp[byte] < 0x80) break;
  }
  return index;
}

Bytes BytesFrom(Bytes bytes, uint64_t offset) {
  return bytes.subspan(std::min<uint64_t>(offset, bytes.size()));
}

}  // namespace

std::optional<Dwarf_Word> NumberAttribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  return dwarf_formudata(dwarf_attr(&die, name, &attribute), &number) == 0 ? std::optional(number)
                                                                           : std::nullopt;
}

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
  const std::optional<Dwarf_Word> table = NumberAttribute(unit, DW_AT_stmt_list);
  if (!table) return false;
  const uint64_t offset = *table;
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
  if (dwarf_attr(&die, attribute, &value) == nullptr) return "";
  if (split_strings_ && value.form != DW_FORM_string) return SplitStringOf(value);
  const char* text = dwarf_formstring(&value);
  return text ? LoadString(text) : "";
}

Bytes DwarfFile::LineHeader(Dwarf_Die& unit) {
  ByteReader table(
      BytesFrom(image_->bytes(kLineSection), NumberAttribute(unit, DW_AT_stmt_list).value_or(UINT64_MAX)));
  const bool is_wide = table.U32() == kDwarf64;
  if (is_wide) table.U64();
  if (table.U16() >= 5) table.U16();  // Sizes of addresses.
  return table.Take(is_wide ? table.U64() : table.U32());
}

uint64_t DwarfFile::SplitIdOf(const Unit& unit) {
  ByteReader header(image_->Load(kInfoSection, unit.offset, unit.entry - unit.offset));
  if (header.U32() == kDwarf64) return 0;
  if (header.U16() < 5) {
    std::optional<Dwarf_Die> die = EntryAt(unit.entry);
    return die ? NumberAttribute(*die, DW_AT_GNU_dwo_id).value_or(0) : 0;
  }
  const uint8_t type = header.U8();
  header.Take(5);
  return type == DW_UT_skeleton || type == DW_UT_split_compile ? header.U64() : 0;
}

std::optional<DwarfFile::Skeleton> DwarfFile::SkeletonOf(const Unit& unit) {
  Skeleton skeleton{.id = SplitIdOf(unit)};
  std::optional<Dwarf_Die> die = skeleton.id != 0 ? EntryAt(unit.entry) : std::nullopt;
  if (!die) return std::nullopt;
  const bool is_gnu = dwarf_hasattr(&*die, DW_AT_GNU_dwo_name) != 0;  // As DWARF 4 has it.
  skeleton.directory = StringOf(*die, DW_AT_comp_dir);
  skeleton.file = StringOf(*die, is_gnu ? DW_AT_GNU_dwo_name : DW_AT_dwo_name);
  Dwarf_Attribute low;
  dwarf_formaddr(dwarf_attr(&*die, DW_AT_low_pc, &low), &skeleton.base_address);
  // Nothing says where a unit's share of these ends, and each unit gets a copy.
  constexpr uint64_t kMostUnitTableBytes = 8 << 20;
  const auto share = [&](size_t section, uint64_t start) {
    const Bytes rest = BytesFrom(image_->bytes(section), start);
    return rest.first(std::min<uint64_t>(rest.size(), kMostUnitTableBytes));
  };
  const uint64_t first_address =
      NumberAttribute(*die, is_gnu ? DW_AT_GNU_addr_base : DW_AT_addr_base).value_or(0);
  skeleton.addresses = share(kAddressSection, first_address);
  if (is_gnu) {
    const uint64_t first_range = NumberAttribute(*die, DW_AT_GNU_ranges_base).value_or(0);
    skeleton.ranges.assign(kSplitRangesPadding, '\0').append(AsText(share(kRangeSection, first_range)));
  }
  return skeleton;
}

bool DwarfFile::Complete(const Skeleton& skeleton, StringLoader strings) {
  std::erase_if(units_, [&](const Unit& unit) { return SplitIdOf(unit) != skeleton.id; });
  split_strings_ = std::move(strings);
  split_base_address_ = skeleton.base_address;
  return !units_.empty();
}

std::string_view DwarfFile::SplitStringOf(const Dwarf_Attribute& value) {
  const bool is_gnu = value.form == DW_FORM_GNU_str_index;
  if (!is_gnu && value.form != DW_FORM_strx && (value.form < DW_FORM_strx1 || value.form > DW_FORM_strx4))
    return "";
  ByteReader table(BytesFrom(image_->bytes(kStringOffsetSection), (is_gnu ? 0 : 8) + 4 * IndexIn(value)));
  const uint32_t offset = table.U32();
  return table.ok() ? split_strings_(offset) : "";
}

// libdw takes a split unit's base address from a skeleton that it has opened itself. So here the first call
// goes on from the start of the list, as if it were a later one.
ptrdiff_t DwarfFile::NextRange(Dwarf_Die& die, ptrdiff_t next, Dwarf_Addr& base, Dwarf_Addr& start,
                               Dwarf_Addr& end) {
  constexpr uint64_t kListHeaderBytes = 12;
  Dwarf_Attribute list;
  if (next == 0 && split_strings_ && dwarf_attr(&die, DW_AT_ranges, &list) != nullptr) {
    const Bytes lists = image_->bytes(kRangeListSection);
    const uint64_t offset =
        list.form == DW_FORM_rnglistx
            ? kListHeaderBytes + ByteReader(BytesFrom(lists, kListHeaderBytes + 4 * IndexIn(list))).U32()
            : ByteReader(Bytes(reinterpret_cast<const std::byte*>(list.valp), 4)).U32() +
                  (lists.empty() ? kSplitRangesPadding : 0);
    if (offset >= (lists.empty() ? image_->bytes(kRangeSection) : lists).size()) return 0;
    next = static_cast<ptrdiff_t>(offset);
    base = split_base_address_;
  }
  return dwarf_ranges(&die, next, &base, &start, &end);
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
