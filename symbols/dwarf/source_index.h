#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/code_details.h"
#include "symbols/binary_files.h"
#include "symbols/dwarf/dwarf_file.h"
#include "symbols/dwarf/unit_lines.h"
#include "symbols/dwarf/unit_scopes.h"

namespace ptop {

// Source lines and inlined calls by address. It grows by one compilation unit at a time, as their addresses
// are asked about. One thread at a time.
class SourceIndex {
 public:
  static StatusOr<std::unique_ptr<SourceIndex>> Open(BinaryFiles& files);

  // Innermost first; all but the last are inlined. Code outside any function has one frame without a symbol.
  std::vector<SourceFrame> FramesAt(ElfAddress address);

 private:
  struct IndexedUnit {
    UnitScopes scopes;
    UnitLines lines;
  };

  std::string SymbolOf(Dwarf_Die die);
  const IndexedUnit& Indexed(uint32_t number);

  std::shared_ptr<const ElfFile> binary_;
  std::unique_ptr<DwarfFile> dwarf_;
  NestedRanges<OwnedRange> unit_ranges_;
  std::map<uint32_t, IndexedUnit> units_;
};

}  // namespace ptop
