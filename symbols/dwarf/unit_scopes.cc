#include "symbols/dwarf/unit_scopes.h"

#include <dwarf.h>

namespace ptop {
namespace {

constexpr size_t kDeepestInlining = 256;

bool IsCOrCpp(int language) {
  constexpr int kCpp17 = 0x2a;
  constexpr int kC17 = 0x2c;
  return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
         language == DW_LANG_C11 || language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_11 ||
         language == DW_LANG_C_plus_plus_14 || (language >= kCpp17 && language <= kC17);
}

// Most of C++'s debug info is named classes, which can be skipped, as their methods' code is described
// outside them. Lambdas and local classes describe theirs inside.
bool MayHoldCode(Dwarf_Die& die, int tag, bool skip_named_types) {
  switch (tag) {
    case DW_TAG_subprogram:
    case DW_TAG_inlined_subroutine:
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
    case DW_TAG_namespace:
    case DW_TAG_module:
      return true;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
      return !skip_named_types || !dwarf_hasattr(&die, DW_AT_name);
    default:
      return false;
  }
}

}  // namespace

bool AddCodeRanges(DwarfFile& dwarf, Dwarf_Die& die, const ElfFile& binary, uint32_t owner,
                   NestedRanges<OwnedRange>& ranges) {
  const size_t before = ranges.size();
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf.NextRange(die, next, base, start, end)) > 0;) {
    if (start < end && start != 0 && binary.CodeSectionAt({start})) ranges.Add({start, end - start, owner});
  }
  return ranges.size() > before;
}

UnitScopes::UnitScopes(DwarfFile& dwarf, const DwarfFile::Unit& unit, const ElfFile& binary) {
  struct Level {
    uint32_t scope;
    bool in_function;
  };
  const Bytes entries = dwarf.LoadUnit(unit);
  const std::byte* const end = entries.data() + entries.size();
  std::optional<Dwarf_Die> top = dwarf.EntryAt(unit.entry);
  if (!top || entries.empty()) return;
  const bool c_family = IsCOrCpp(dwarf_srclang(&*top));
  std::vector<Level> levels = {{kNoRange, false}};
  Dwarf_Die die;
  for (bool more = dwarf_child(&*top, &die) == 0; more;) {
    const int tag = dwarf_tag(&die);
    const Level level = levels.back();
    const std::optional<uint32_t> scope = Visit(dwarf, die, tag, level.scope, binary);
    Dwarf_Die next{};
    if (scope && MayHoldCode(die, tag, c_family && !level.in_function) && dwarf_child(&die, &next) == 0) {
      levels.push_back({*scope, level.in_function || tag == DW_TAG_subprogram});
    } else if (const int result = dwarf_siblingof(&die, &next); result != 0) {
      // `next` is at the zero that ends these siblings. Asking for the parent's sibling would walk them
      // again.
      auto* place = static_cast<std::byte*>(next.addr);
      if (result < 0 || !place) break;
      for (; place < end && *place == std::byte{0} && !levels.empty(); ++place) levels.pop_back();
      more = place < end && !levels.empty() && dwarf_die_addr_die(dwarf_cu_getdwarf(die.cu), place, &next);
    }
    more = more && next.addr > die.addr;
    die = next;
  }
  ranges_.Sort();
}

std::optional<uint32_t> UnitScopes::Visit(DwarfFile& dwarf, Dwarf_Die& die, int tag, uint32_t around,
                                          const ElfFile& binary) {
  const bool inlined = tag == DW_TAG_inlined_subroutine;
  if (!inlined && tag != DW_TAG_subprogram) return around;
  if (inlined && around == kNoRange) return std::nullopt;
  const auto scope = static_cast<uint32_t>(scopes_.size());
  // The abbreviation alone tells that most entries have no code.
  const bool has_code = dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges);
  if (!has_code || !AddCodeRanges(dwarf, die, binary, scope, ranges_)) return inlined ? around : kNoRange;
  scopes_.push_back({dwarf_dieoffset(&die), inlined ? around : kNoRange});
  return scope;
}

std::vector<uint64_t> UnitScopes::At(ElfAddress address) const {
  std::vector<uint64_t> chain;
  const uint32_t range = ranges_.Innermost(address);
  for (uint32_t scope = range == kNoRange ? kNoRange : ranges_[range].owner; scope != kNoRange;
       scope = scopes_[scope].caller) {
    // Past the limit the innermost calls and the function itself are kept.
    const bool wanted = chain.size() < kDeepestInlining || scopes_[scope].caller == kNoRange;
    if (wanted) chain.push_back(scopes_[scope].entry);
  }
  return chain;
}

}  // namespace ptop
