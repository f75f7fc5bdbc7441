#include "symbols/elf/symbol_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/demangle.h"

namespace ptop {
namespace {

constexpr uint32_t kMostAliasesCompared = 64;
constexpr size_t kMostFoldedNamesShown = 3;
constexpr uint32_t kMostLabelsInFunction = 4096;
// Smaller string tables are read at once, so that their names outlast a file that is overwritten.
constexpr uint64_t kEagerNameBytes = 256 << 10;

bool IsInCode(const ElfFile& elf, const GElf_Sym& symbol) {
  if (symbol.st_shndx >= elf.sections().size()) return false;
  const ElfSection& section = elf.sections()[symbol.st_shndx];
  return section.is_code() && section.range.Contains({symbol.st_value});
}

// Go has `@` in its names too, but never in front of a version such as GLIBC_2.2.5.
std::string_view WithoutVersion(std::string_view name) {
  return name.find_first_of("/()") == name.npos ? name.substr(0, name.find('@', 1)) : name;
}

}  // namespace

SymbolTable::SymbolTable(const std::vector<Origin>& sources, Content content) : content_(content) {
  for (const Origin& source : sources) Read(source, content);
  entries_.Sort();
  std::stable_sort(mappings_.begin(), mappings_.end(),
                   [](const Mapping& a, const Mapping& b) { return a.start < b.start; });
}

void SymbolTable::Read(const Origin& source, Content content) {
  const ElfSection* table = source.elf ? source.elf->SectionOfType(source.section_type) : nullptr;
  const ElfSection* strings = table ? source.elf->LinkOf(*table) : nullptr;
  if (!strings) return;
  const std::unique_ptr<SectionImage> symbols = SectionImage::Loaded(source.elf, {table});
  StatusOr<std::unique_ptr<SectionImage>> names =
      SectionImage::Create(source.elf, {strings}, kMostDwarfBytes);
  if (!symbols || !names.ok()) return;
  if ((*names)->bytes(0).size() <= kEagerNameBytes) (*names)->Load(0);
  names_.push_back(*std::move(names));
  entries_.ReserveMore(symbols->bytes(0).size() / sizeof(Elf64_Sym));
  Elf_Data* data = symbols->data(0);
  GElf_Sym symbol;
  const ElfSection* const versions =
      source.section_type == SHT_DYNSYM ? source.elf->SectionOfType(SHT_GNU_versym) : nullptr;
  const std::unique_ptr<SectionImage> image =
      versions ? SectionImage::Loaded(source.elf, {versions}) : nullptr;
  ByteReader version(image ? image->bytes(0) : Bytes());
  constexpr uint16_t kHiddenVersion = 0x8000;
  for (int index = 0; gelf_getsym(data, index, &symbol); ++index)
    Add(*source.elf, symbol, content, (version.U16() & kHiddenVersion) != 0);
}

void SymbolTable::Add(const ElfFile& elf, const GElf_Sym& symbol, Content content, bool obsolete) {
  if (symbol.st_name == 0 || symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= SHN_LORESERVE) return;
  const int type = GELF_ST_TYPE(symbol.st_info);
  const bool function = type == STT_FUNC || type == STT_GNU_IFUNC;
  if (content == Content::kData) {
    if (type != STT_OBJECT) return;
  } else if (!function) {
    // Hand-written assembly often leaves the type out.
    if (type != STT_NOTYPE || !IsInCode(elf, symbol)) return;
    const std::string_view name = names_.back()->LoadString(0, symbol.st_name);
    if (name.starts_with(".L") || AddMapping(name, symbol.st_value)) return;
  }
  const bool thumb = function && elf.machine() == EM_ARM && (symbol.st_value & 1);
  entries_.Add({.start = symbol.st_value - thumb,
                .size = static_cast<uint32_t>(std::min<uint64_t>(symbol.st_size, UINT32_MAX)),
                .name = symbol.st_name,
                .source = static_cast<uint8_t>(names_.size() - 1),
                .binding = static_cast<uint8_t>(GELF_ST_BIND(symbol.st_info)),
                .thumb = thumb,
                .indirect = type == STT_GNU_IFUNC,
                .untyped = type == STT_NOTYPE,
                .obsolete = obsolete});
}

bool SymbolTable::AddMapping(std::string_view name, uint64_t start) {
  if (name.size() < 2 || name[0] != '$' || (name.size() > 2 && name[2] != '.')) return false;
  mappings_.push_back({start, name[1] == 'd'   ? CodeKind::kData
                              : name[1] == 't' ? CodeKind::kThumb
                                               : CodeKind::kWide});
  return true;
}

std::string_view SymbolTable::NameOf(const Entry& entry) {
  return names_[entry.source]->LoadString(0, entry.name);
}

// A full symbol table writes `name@OLD` and `name@@CURRENT`.
bool SymbolTable::IsObsolete(const Entry& entry) {
  const std::string_view name = NameOf(entry), version = name.substr(WithoutVersion(name).size());
  return entry.obsolete || (!version.empty() && !version.starts_with("@@"));
}

// The best is the one that programs call: `free`, not `cfree` or `__libc_free`; `open`, not `open64`.
bool SymbolTable::IsBetterAlias(const Entry& entry, const Entry& other) {
  const auto faults = [this](const Entry& alias) {
    std::string name = DisplayName(WithoutVersion(NameOf(alias)));
    const size_t underscores = name.find_first_not_of('_'), size = name.size();
    return std::tuple(IsObsolete(alias), bool{alias.untyped}, alias.binding == STB_LOCAL, underscores,
                      alias.binding == STB_WEAK, size, std::move(name));
  };
  return faults(entry) < faults(other);
}

// Nothing in the file tells folded functions from aliases. But an author's alias is weak, obsolete or
// reserved, or a variant of the name, such as `open64` or `run.localalias`.
std::string_view SymbolTable::FoldedName(uint32_t last, std::string_view best) {
  const Entry& code = entries_[last];
  if (content_ != Content::kCode || last == 0 || entries_[last - 1].start != code.start) return best;
  const auto [folded, is_new] = folded_names_.try_emplace(last);
  if (!is_new) return folded->second.empty() ? best : folded->second;
  const std::string best_shown = DisplayName(best);
  std::map<std::string, std::string_view> by_shown = {{best_shown, best}};
  uint32_t index = last;
  for (; index != kNoRange && entries_[index].start == code.start && last - index < kMostAliasesCompared;
       --index) {
    const Entry& alias = entries_[index];
    if (alias.size != code.size || alias.untyped || alias.indirect || IsObsolete(alias)) continue;
    const std::string_view name = WithoutVersion(NameOf(alias));
    std::string shown = DisplayName(name);
    const bool is_variant = shown.find(best_shown) != shown.npos || best_shown.find(shown) != shown.npos;
    const bool is_alias = alias.binding == STB_WEAK || name.starts_with('_') || is_variant;
    if (LooksMangled(name) ? !shown.starts_with(best_shown + ".") : !is_alias)
      by_shown.try_emplace(std::move(shown), name);
  }
  if (by_shown.size() == 1) return best;
  std::string& joined = folded->second;
  size_t count = 0;
  for (const auto& [shown, name] : by_shown) {
    if (count++ < kMostFoldedNamesShown) (joined += name) += kFoldedSeparator;
  }
  joined.pop_back();
  if (count > kMostFoldedNamesShown) joined += fmt::format("{}...", kFoldedSeparator);
  return joined;
}

std::optional<SymbolTable::Symbol> SymbolTable::BestAlias(uint32_t last, ElfAddress address,
                                                          bool prefer_indirect) {
  const Entry* best = &entries_[last];
  const uint64_t start = best->start;
  for (uint32_t index = last;
       index-- > 0 && entries_[index].start == start && last - index < kMostAliasesCompared;) {
    const Entry& alias = entries_[index];
    const bool fits = best->size == 0 ? alias.size == 0 : address.value - start < alias.size;
    const bool kind_decides = prefer_indirect && alias.indirect != best->indirect;
    if (fits && (kind_decides ? alias.indirect : !IsBetterAlias(*best, alias))) best = &alias;
  }
  const std::string_view name = NameOf(*best);
  if (name.empty()) return std::nullopt;
  return Symbol{WithoutVersion(name), {{start}, best->size}};
}

std::optional<SymbolTable::Symbol> SymbolTable::Covering(ElfAddress address) {
  const uint32_t index = entries_.Innermost(address);
  std::optional<Symbol> symbol = index == kNoRange ? std::nullopt : BestAlias(index, address);
  if (symbol) symbol->name = FoldedName(index, symbol->name);
  return symbol;
}

std::string_view SymbolTable::NameStartingAt(ElfAddress address) {
  uint32_t index = entries_.Innermost(address);
  if (index == kNoRange) index = entries_.LastAtOrBefore(address);
  if (index == kNoRange || entries_[index].start != address.value) return "";
  return BestAlias(index, address, true).value_or(Symbol{}).name;
}

bool SymbolTable::IsLocalLabel(uint32_t index) const {
  if (index >= entries_.size()) return false;
  const Entry& entry = entries_[index];
  return entry.size == 0 && entry.untyped && entry.binding == STB_LOCAL && entry.enclosing == kNoRange;
}

std::vector<SymbolTable::Label> SymbolTable::LabelsAround(ElfAddress address) {
  const uint32_t before = entries_.LastAtOrBefore(address);
  if (before == kNoRange) return {};
  uint32_t first = before;
  while (IsLocalLabel(first) && first > 0 && entries_[first - 1].size == 0 &&
         entries_[first - 1].enclosing == kNoRange && before - first < kMostLabelsInFunction)
    --first;
  std::vector<Label> labels;
  const auto shares_start = [&](uint32_t index) {
    return index + 1 < entries_.size() && entries_[index + 1].start == entries_[index].start;
  };
  bool all_local = true;
  for (uint32_t index = first; index < entries_.size() && index - first < 2 * kMostLabelsInFunction;
       ++index) {
    all_local = all_local && IsLocalLabel(index);
    if (shares_start(index)) continue;
    const ElfAddress start{entries_[index].start};
    if (!std::exchange(all_local, true) && !labels.empty()) break;
    if (entries_[index].size != 0 || entries_[index].enclosing != kNoRange) break;
    labels.push_back({BestAlias(index, start).value_or(Symbol{}).name, start});
  }
  return labels;
}

AddressRange SymbolTable::GapAround(ElfAddress address, AddressRange range) const {
  const uint32_t before = entries_.LastAtOrBefore(address);
  ElfAddress start = range.start;
  ElfAddress end = range.end();
  for (uint32_t index = before; index != kNoRange; index = entries_[index].enclosing) {
    const ElfAddress reach{entries_[index].start + entries_[index].size};
    start = std::max(start, reach <= address ? reach : ElfAddress{entries_[index].start});
  }
  if (const uint32_t next = before + 1; next < entries_.size())
    end = std::min(end, ElfAddress{entries_[next].start});
  return {start, end - start};
}

CodeKind SymbolTable::KindAt(ElfAddress address) const {
  const auto after =
      std::upper_bound(mappings_.begin(), mappings_.end(), address.value,
                       [](uint64_t value, const Mapping& mapping) { return value < mapping.start; });
  if (after != mappings_.begin()) return after[-1].kind;
  const uint32_t index = entries_.Innermost(address);
  if (index == kNoRange) return CodeKind::kUnknown;
  return entries_[index].thumb ? CodeKind::kThumb : CodeKind::kWide;
}

size_t SymbolTable::memory_bytes() const {
  size_t bytes =
      entries_.memory_bytes() + mappings_.capacity() * sizeof(Mapping) + folded_names_.size() * 128;
  for (const auto& names : names_) bytes += names->memory_bytes();
  return bytes;
}

void VisitSymbolsOf(const SymbolTable::Origin& source, std::string_view prefix, const SymbolVisitor& visit) {
  const ElfSection* table = source.elf->SectionOfType(source.section_type);
  const auto image = table ? SectionImage::Loaded(source.elf, {table, source.elf->LinkOf(*table)}) : nullptr;
  Elf_Data* data = image ? image->data(0) : nullptr;
  GElf_Sym symbol;
  for (int index = 0; gelf_getsym(data, index, &symbol); ++index) {
    const std::string_view name = symbol.st_shndx == SHN_UNDEF ? "" : image->LoadString(1, symbol.st_name);
    if (!name.empty() && name.starts_with(prefix)) visit(name, {{symbol.st_value}, symbol.st_size});
  }
}

}  // namespace ptop
