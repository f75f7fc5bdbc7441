#pragma once

#include <cstdint>
#include <vector>

#include "symbols/dwarf/dwarf_file.h"
#include "symbols/elf/nested_ranges.h"

namespace ptop {

// A stretch of code that belongs to the unit, function or inlined call numbered `owner`.
struct OwnedRange {
  uint64_t start = 0;
  uint64_t size = 0;
  uint32_t owner = 0;
  uint32_t enclosing = 0;
};

// Adds the entry's ranges, except those of code that the linker discarded. Returns whether there were any.
bool AddCodeRanges(DwarfFile& dwarf, Dwarf_Die& die, const ElfFile& binary, uint32_t owner,
                   NestedRanges<OwnedRange>& ranges);

// The functions and inlined calls of one compilation unit by address, from one pass over its entries.
class UnitScopes {
 public:
  UnitScopes(DwarfFile& dwarf, const DwarfFile::Unit& unit, const ElfFile& binary);

  // The offsets of their entries, innermost first; all but the last are inlined calls.
  std::vector<uint64_t> At(ElfAddress address) const;

 private:
  struct Scope {
    uint64_t entry = 0;
    uint32_t caller = kNoRange;
  };

  // Returns the scope of the entry's children, or nothing if they hold no code.
  std::optional<uint32_t> Visit(DwarfFile& dwarf, Dwarf_Die& die, int tag, uint32_t around,
                                const ElfFile& binary);

  std::vector<Scope> scopes_;
  NestedRanges<OwnedRange> ranges_;
};

}  // namespace ptop
