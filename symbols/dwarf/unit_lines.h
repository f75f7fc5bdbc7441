#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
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
  bool Lists(std::string_view path) const;
  // Nothing unless it has a file of that name, and the MD5 digests of its files.
  std::optional<bool> ListsDigest(std::string_view file_name, std::string_view digest) const;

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
  std::string digests_;  // The table's header, if it has any. libdw does not give them one by one.
};

}  // namespace ptop
