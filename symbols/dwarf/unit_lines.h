#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/code_details.h"
#include "symbols/dwarf/dwarf_file.h"

namespace ptop {

// The line table of one compilation unit, copied from libdw's far larger one without the rows of discarded
// code.
class UnitLines {
 public:
  UnitLines(DwarfFile& dwarf, const DwarfFile::Unit& unit, const ElfFile& binary);

  // These leave the symbol empty, and the rest too where it is unknown.
  SourceFrame At(ElfAddress address) const;
  SourceFrame Place(uint64_t file, uint64_t line) const;

 private:
  static constexpr uint32_t kNoFile = UINT32_MAX;
  struct Row {
    uint64_t address;
    uint32_t file;
    uint32_t line;
  };

  void AddRow(Dwarf_Line* row, const ElfFile& binary);

  std::vector<Row> rows_;
  std::vector<std::string> files_;
};

}  // namespace ptop
