#include "symbols/dwarf/source_index.h"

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
  for (const DwarfFile::Unit& unit : index->dwarf_->units()) {
    if (std::optional<Dwarf_Die> die = index->dwarf_->EntryAt(unit.entry))
      AddCodeRanges(*die, *index->binary_, number, index->unit_ranges_);
    ++number;
  }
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

const SourceIndex::IndexedUnit& SourceIndex::Indexed(uint32_t number) {
  auto known = units_.find(number);
  if (known == units_.end()) {
    const DwarfFile::Unit& unit = dwarf_->units()[number];
    known = units_.emplace(number, IndexedUnit{{*dwarf_, unit, *binary_}, {*dwarf_, unit, *binary_}}).first;
    dwarf_->FinishUnit(unit);
  }
  return known->second;
}

std::vector<SourceFrame> SourceIndex::FramesAt(ElfAddress address) {
  const uint32_t range = unit_ranges_.Innermost(address);
  if (range == kNoRange) return {};
  const IndexedUnit& unit = Indexed(unit_ranges_[range].owner);
  std::vector<SourceFrame> frames;
  SourceFrame place = unit.lines.At(address);
  for (const uint64_t offset : unit.scopes.At(address)) {
    std::optional<Dwarf_Die> scope = dwarf_->EntryAt(offset);
    if (!scope) return {};
    place.symbol = SymbolOf(*scope);
    frames.push_back(std::move(place));
    place = unit.lines.Place(NumberAttribute(*scope, DW_AT_call_file).value_or(UINT64_MAX),
                             NumberAttribute(*scope, DW_AT_call_line).value_or(0));
  }
  if (frames.empty() && !place.file.empty()) frames.push_back(std::move(place));
  if (dwarf_->failed()) frames.clear();
  return frames;
}

}  // namespace ptop
