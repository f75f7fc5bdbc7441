#include "symbols/dwarf/unit_lines.h"

#include <dwarf.h>

#include <algorithm>

#include "base/text.h"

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
  // A DWARF 5 header lists the fields of a file, each with its form. The digest follows the folder's number.
  const std::string_view header = AsText(dwarf.LineHeader(*die));
  for (const char form : {DW_FORM_udata, DW_FORM_data1, DW_FORM_data2}) {
    if (header.find(std::string{DW_LNCT_directory_index, form, DW_LNCT_MD5, DW_FORM_data16}) != header.npos)
      digests_ = header;
  }
}

bool UnitLines::Lists(std::string_view path) const { return std::ranges::count(files_, path) != 0; }

std::optional<bool> UnitLines::ListsDigest(std::string_view file_name, std::string_view digest) const {
  const auto has_name = [&](const std::string& path) { return BaseName(path) == file_name; };
  if (digests_.empty() || std::none_of(files_.begin(), files_.end(), has_name)) return std::nullopt;
  return digests_.find(digest) != digests_.npos;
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
