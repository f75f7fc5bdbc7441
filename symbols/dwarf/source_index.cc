#include "symbols/dwarf/source_index.h"

#include <dwarf.h>

#include "base/text.h"

namespace ptop {

StatusOr<std::unique_ptr<SourceIndex>> SourceIndex::Open(BinaryFiles& files) {
  const std::shared_ptr<const ElfFile> elf = files.FileWith(".debug_info");
  if (!elf) return Failure("it has no debug info; build it with -g, or install its debug package");
  std::unique_ptr<DwarfFile> supplement;
  if (const std::shared_ptr<const ElfFile> shared = files.SupplementOf(*elf))
    supplement = DwarfFile::Open(shared, nullptr).value_or(nullptr);
  auto index = std::make_unique<SourceIndex>(files);
  index->binary_ = files.binary();
  ASSIGN_OR_RETURN(index->dwarf_, DwarfFile::Open(elf, std::move(supplement)));
  // From the units themselves, as .debug_aranges is often missing or partial.
  uint32_t number = 0;
  for (const DwarfFile::Unit& unit : index->dwarf_->units()) {
    if (std::optional<Dwarf_Die> die = index->dwarf_->EntryAt(unit.entry))
      AddCodeRanges(*index->dwarf_, *die, *index->binary_, number, index->unit_ranges_);
    ++number;
  }
  index->unit_ranges_.Sort();
  return index;
}

std::string SourceIndex::SymbolOf(DwarfFile& dwarf, Dwarf_Die die) {
  constexpr int kLongestChain = 8;
  std::string_view name;
  for (int step = 0; step < kLongestChain; ++step) {
    for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
      if (const std::string_view mangled = dwarf.StringOf(die, attribute); !mangled.empty())
        return std::string(mangled);
    }
    if (name.empty()) name = dwarf.StringOf(die, DW_AT_name);
    if (!dwarf.Follow(die, DW_AT_abstract_origin) && !dwarf.Follow(die, DW_AT_specification)) break;
  }
  return std::string(name);
}

bool SourceIndex::Lists(const std::string& path) const {
  const auto lists = [&](const auto& entry) { return entry.second.lines.Lists(path); };
  return std::ranges::any_of(units_, lists);
}

std::optional<bool> SourceIndex::WasBuiltFrom(const std::string& path, std::string_view digest) const {
  std::optional<bool> built;
  for (const auto& [number, unit] : units_) {
    if (const std::optional<bool> listed = unit.lines.ListsDigest(BaseName(path), digest))
      built = built.value_or(false) || *listed;
  }
  return built;
}

std::optional<SourceIndex::Call> SourceIndex::CallAt(DwarfFile& dwarf, uint64_t offset) {
  std::optional<Dwarf_Die> scope = dwarf.EntryAt(offset);
  if (!scope) return std::nullopt;
  return Call{SymbolOf(dwarf, *scope), NumberAttribute(*scope, DW_AT_call_file).value_or(UINT64_MAX),
              NumberAttribute(*scope, DW_AT_call_line).value_or(0)};
}

const SourceIndex::IndexedUnit& SourceIndex::Indexed(uint32_t number) {
  auto known = units_.find(number);
  if (known == units_.end()) {
    // Each holds a copy of its entries, and a descriptor. Addresses are mostly asked about in order.
    constexpr size_t kMostSplitUnits = 4;
    if (split_units_.size() >= kMostSplitUnits) {
      units_.erase(split_units_.front());
      split_units_.pop_front();
    }
    const DwarfFile::Unit& unit = dwarf_->units()[number];
    std::unique_ptr<DwarfFile> rest = split_.RestOf(*dwarf_, unit);
    UnitScopes scopes(rest ? *rest : *dwarf_, rest ? rest->units().front() : unit, *binary_);
    if (rest) {
      rest->FinishUnit(rest->units().front());
      split_units_.push_back(number);
    }
    IndexedUnit indexed{std::move(scopes), {*dwarf_, unit, *binary_}, std::move(rest)};
    known = units_.emplace(number, std::move(indexed)).first;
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
    const std::optional<Call> call = CallAt(unit.rest ? *unit.rest : *dwarf_, offset);
    if (!call) return {};
    place.symbol = call->symbol;
    frames.push_back(std::move(place));
    place = unit.lines.Place(call->file, call->line);
  }
  if (frames.empty() && !place.file.empty()) frames.push_back(std::move(place));
  if (dwarf_->failed()) frames.clear();
  return frames;
}

}  // namespace ptop
