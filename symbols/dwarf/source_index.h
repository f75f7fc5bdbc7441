#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/code_details.h"
#include "symbols/binary_files.h"
#include "symbols/dwarf/dwarf_file.h"
#include "symbols/dwarf/split_dwarf.h"
#include "symbols/dwarf/unit_lines.h"
#include "symbols/dwarf/unit_scopes.h"

namespace ptop {

// Source lines and inlined calls by address. It grows by one compilation unit at a time, as their addresses
// are asked about. One thread at a time.
class SourceIndex {
 public:
  static StatusOr<std::unique_ptr<SourceIndex>> Open(BinaryFiles& files);
  explicit SourceIndex(BinaryFiles& files) : split_(files) {}

  // Innermost first; all but the last are inlined. Code outside any function has one frame without a symbol.
  std::vector<SourceFrame> FramesAt(ElfAddress address);
  // Whether it is a file of the units that FramesAt has read.
  bool Lists(const std::string& path) const;
  // Whether a file that FramesAt has named had this MD5 digest. Nothing if the compiler did not say.
  std::optional<bool> WasBuiltFrom(const std::string& path, std::string_view digest) const;

 private:
  struct IndexedUnit {
    UnitScopes scopes;
    UnitLines lines;
    std::unique_ptr<DwarfFile> rest;  // Where the scopes are, if the unit was split.
  };
  // A function, or an inlined call of one and where that is.
  struct Call {
    std::string symbol;
    uint64_t file, line;
  };

  static std::string SymbolOf(DwarfFile& dwarf, Dwarf_Die die);
  static std::optional<Call> CallAt(DwarfFile& dwarf, uint64_t offset);
  const IndexedUnit& Indexed(uint32_t number);

  std::shared_ptr<const ElfFile> binary_;
  std::unique_ptr<DwarfFile> dwarf_;
  NestedRanges<OwnedRange> unit_ranges_;
  SplitDwarf split_;
  std::map<uint32_t, IndexedUnit> units_;
  std::deque<uint32_t> split_units_;  // Oldest first.
};

}  // namespace ptop
