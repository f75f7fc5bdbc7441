#include "symbols/dwarf/unit_lines.h"

#include <dwarf.h>

#include <algorithm>

namespace ptop {

UnitLines::UnitLines(DwarfFile& dwarf, const DwarfFile::Unit& unit, const ElfFile& binary) {
  std::optional<Dwarf_Die> die = dwarf.EntryAt(unit.entry);
  Dwarf_Lines* rows = nullptr;
  Dwarf_Files* files = nullptr;
  size_t row_count = 0;
  size_t file_count = 0;
  if (!die || !dwarf.LoadLines(*die) || dwarf_getsrclines(&*die, &rows, &row_count) != 0 ||
      dwarf_getsrcfiles(&*die, &files, &file_count) != 0)
    return;
  const std::string_view directory = dwarf.StringOf(*die, DW_AT_comp_dir);
  for (size_t index = 0; index < file_count; ++index) {
    const char* file = dwarf_filesrc(files, index, nullptr, nullptr);
    // libdw has already put a relative directory in front, where it belongs there.
    files_.push_back(file[0] != '/' && directory.starts_with('/') ? fmt::format("{}/{}", directory, file)
                                                                  : file);
  }
  for (size_t index = 0; index < row_count; ++index) AddRow(dwarf_onesrcline(rows, index), binary);
  rows_.shrink_to_fit();
}

void UnitLines::AddRow(Dwarf_Line* row, const ElfFile& binary) {
  Dwarf_Addr address = 0;
  bool ends_sequence = false;
  int line = 0;
  Dwarf_Files* files = nullptr;
  size_t file = 0;
  dwarf_lineaddr(row, &address);
  dwarf_lineendsequence(row, &ends_sequence);
  if (ends_sequence || !binary.CodeSectionAt({address}) || dwarf_lineno(row, &line) != 0 ||
      dwarf_line_file(row, &files, &file) != 0)
    file = kNoFile;
  if (!rows_.empty() && rows_.back().address == address) rows_.pop_back();
  const Row added{address, static_cast<uint32_t>(file), static_cast<uint32_t>(line)};
  if (rows_.empty() || rows_.back().file != added.file || rows_.back().line != added.line)
    rows_.push_back(added);
}

SourceFrame UnitLines::At(ElfAddress address) const {
  const auto next = std::partition_point(rows_.begin(), rows_.end(),
                                         [&](const Row& row) { return row.address <= address.value; });
  return next == rows_.begin() ? SourceFrame{} : Place(next[-1].file, next[-1].line);
}

SourceFrame UnitLines::Place(uint64_t file, uint64_t line) const {
  if (file >= files_.size()) return {};
  return {.file = files_[file], .line = static_cast<uint32_t>(line)};
}

}  // namespace ptop
