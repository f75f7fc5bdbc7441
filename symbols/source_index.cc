#include "symbols/source_index.h"

#include <dwarf.h>

namespace ptop {
namespace {

std::optional<Dwarf_Word> NumberAttribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  return dwarf_formudata(dwarf_attr(&die, name, &attribute), &number) == 0 ? std::optional(number)
                                                                           : std::nullopt;
}

}  // namespace

StatusOr<std::unique_ptr<SourceIndex>> SourceIndex::Open(BinaryFiles& files) {
  const std::shared_ptr<const ElfFile> elf = files.FileWith(".debug_info");
  if (!elf) return Failure("it has no debug info; build it with -g, or install its debug package");
  std::unique_ptr<DwarfFile> supplement;
  if (const std::shared_ptr<const ElfFile> shared = files.SupplementOf(*elf))
    supplement = DwarfFile::Open(shared, nullptr).value_or(nullptr);
  auto index = std::make_unique<SourceIndex>();
  index->binary_ = files.binary();
  ASSIGN_OR_RETURN(index->dwarf_, DwarfFile::Open(elf, std::move(supplement)));
  // From the units themselves, as .debug_aranges is often missing or partial.
  uint32_t number = 0;
  for (DwarfFile::Unit unit : index->dwarf_->units())
    AddCodeRanges(unit.die, *index->binary_, number++, index->unit_ranges_);
  index->unit_ranges_.Sort();
  return index;
}

std::string SourceIndex::SymbolOf(Dwarf_Die die) {
  constexpr int kLongestChain = 8;
  std::string_view name;
  for (int step = 0; step < kLongestChain; ++step) {
    for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
      if (const std::string_view mangled = dwarf_->StringOf(die, attribute); !mangled.empty())
        return std::string(mangled);
    }
    if (name.empty()) name = dwarf_->StringOf(die, DW_AT_name);
    if (!dwarf_->Follow(die, DW_AT_abstract_origin) && !dwarf_->Follow(die, DW_AT_specification)) break;
  }
  return std::string(name);
}

std::string SourceIndex::PathIn(Dwarf_Die& unit, const char* file) {
  if (!file) return "";
  const std::string_view directory = file[0] == '/' ? "" : dwarf_->StringOf(unit, DW_AT_comp_dir);
  // libdw has already put a relative one in front, where it belongs there.
  return directory.starts_with('/') ? fmt::format("{}/{}", directory, file) : file;
}

SourceFrame SourceIndex::PlaceOf(Dwarf_Die& unit, ElfAddress address) {
  Dwarf_Line* row = dwarf_getsrc_die(&unit, address.value);
  int line = 0;
  if (dwarf_lineno(row, &line) != 0) return {};
  return {.file = PathIn(unit, dwarf_linesrc(row, nullptr, nullptr)), .line = static_cast<uint32_t>(line)};
}

SourceFrame SourceIndex::PlaceOfCall(Dwarf_Die& unit, Dwarf_Die& call) {
  Dwarf_Files* files = nullptr;
  const std::optional<Dwarf_Word> file = NumberAttribute(call, DW_AT_call_file);
  if (!file || dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return {};
  return {.file = PathIn(unit, dwarf_filesrc(files, *file, nullptr, nullptr)),
          .line = static_cast<uint32_t>(NumberAttribute(call, DW_AT_call_line).value_or(0))};
}

std::vector<SourceFrame> SourceIndex::FramesAt(ElfAddress address) {
  const uint32_t range = unit_ranges_.Innermost(address);
  if (range == kNoRange) return {};
  const uint32_t number = unit_ranges_[range].owner;
  DwarfFile::Unit unit = dwarf_->units()[number];
  auto known = units_.find(number);
  if (known == units_.end())
    known = units_.emplace(number, IndexedUnit{UnitScopes(*dwarf_, unit, *binary_), dwarf_->LoadLines(unit)})
                .first;
  const IndexedUnit& indexed = known->second;

  std::vector<SourceFrame> frames;
  SourceFrame place = indexed.has_lines ? PlaceOf(unit.die, address) : SourceFrame{};
  for (Dwarf_Die& scope : indexed.scopes.At(address)) {
    place.symbol = SymbolOf(scope);
    frames.push_back(std::exchange(place, indexed.has_lines ? PlaceOfCall(unit.die, scope) : SourceFrame{}));
  }
  if (frames.empty() && !place.file.empty()) frames.push_back(std::move(place));
  if (dwarf_->failed()) frames.clear();
  return frames;
}

}  // namespace ptop
