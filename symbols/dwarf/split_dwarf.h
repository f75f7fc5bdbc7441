#pragma once

#include <memory>
#include <optional>
#include <string>

#include "symbols/binary_files.h"
#include "symbols/dwarf/dwarf_file.h"

namespace ptop {

// With -gsplit-dwarf a binary keeps only a skeleton of each unit. The rest is in the unit's .dwo file, or in
// one .dwp package for all. libdw would open such files by itself, wherever their paths lead, so this finds
// them and gives each unit to libdw as a small DWARF file of its own. One thread at a time.
class SplitDwarf {
 public:
  explicit SplitDwarf(BinaryFiles& files) : files_(files) {}

  // A file whose one unit is the rest of this one. Null if that is no skeleton, or no file has its id.
  std::unique_ptr<DwarfFile> RestOf(DwarfFile& dwarf, const DwarfFile::Unit& unit);

 private:
  std::shared_ptr<const ElfFile> OpenElf(const std::string& path) const;
  const std::shared_ptr<SectionImage>& Package();

  BinaryFiles& files_;
  std::optional<std::shared_ptr<SectionImage>> package_;  // Null once it was not found.
};

}  // namespace ptop
