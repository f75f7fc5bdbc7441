#pragma once

#include <elfutils/libdw.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "symbols/elf/section_image.h"

namespace ptop {

// libdw over the DWARF of one file, of which only what is asked about is read: the start of each unit, and
// then whole units, line tables and strings one by one. A compressed section is unpacked whole. Whatever
// libdw is to look at must have come through this class. One thread at a time.
class DwarfFile {
 public:
  struct Unit {
    uint64_t offset = 0;
    uint64_t entry = 0;  // Its first.
    uint64_t end = 0;
  };

  // What a unit that was split leaves in the binary.
  struct Skeleton {
    uint64_t id = 0;
    std::string directory, file;  // Of the rest.
    uint64_t base_address = 0;
    // What the rest needs as its .debug_addr and .debug_ranges.
    Bytes addresses;
    std::string ranges;
  };
  using StringLoader = std::function<std::string_view(uint64_t offset)>;

  // `supplement` may be null.
  static StatusOr<std::unique_ptr<DwarfFile>> Open(const std::shared_ptr<const ElfFile>& elf,
                                                   std::unique_ptr<DwarfFile> supplement);
  DwarfFile(const DwarfFile&) = delete;
  ~DwarfFile() { dwarf_end(dwarf_); }

  const std::vector<Unit>& units() const { return units_; }
  // Its entries, or nothing if they cannot be read.
  Bytes LoadUnit(const Unit& unit);
  bool LoadLines(Dwarf_Die& unit);
  // Frees what was loaded of a unit, and now and then what libdw has made of line tables, which it never
  // frees by itself. Entries that were given out are void afterwards.
  void FinishUnit(const Unit& unit);
  std::optional<Dwarf_Die> EntryAt(uint64_t offset);
  // These follow references into other units and into the supplement.
  std::string_view StringOf(Dwarf_Die& die, unsigned attribute);
  bool Follow(Dwarf_Die& die, unsigned attribute);
  // As dwarf_ranges.
  ptrdiff_t NextRange(Dwarf_Die& die, ptrdiff_t next, Dwarf_Addr& base, Dwarf_Addr& start, Dwarf_Addr& end);
  // The header of a unit's line table, after LoadLines.
  Bytes LineHeader(Dwarf_Die& unit);

  std::optional<Skeleton> SkeletonOf(const Unit& unit);
  // For a file that was made of a split unit's sections: keeps the unit with the skeleton's id, if it is
  // there.
  bool Complete(const Skeleton& skeleton, StringLoader strings);

  // Whether the file has changed or stalled, so that answers are incomplete.
  bool failed() const { return image_->failed() || (supplement_ && supplement_->failed()); }

 private:
  DwarfFile() = default;
  bool StartLibdw();
  void FindUnits();
  std::string_view LoadString(const char* text);
  bool LoadEntry(const void* entry);
  // Zero unless the unit is one half of a split one.
  uint64_t SplitIdOf(const Unit& unit);
  std::string_view SplitStringOf(const Dwarf_Attribute& value);

  std::unique_ptr<DwarfFile> supplement_;
  ElfSection stand_in_;
  std::unique_ptr<SectionImage> image_;
  Dwarf* dwarf_ = nullptr;
  std::vector<Unit> units_;
  uint64_t line_bytes_ = 0;  // Since libdw was started.

  // Of a split unit.
  StringLoader split_strings_;
  uint64_t split_base_address_ = 0;
};

std::optional<Dwarf_Word> NumberAttribute(Dwarf_Die& die, unsigned name);

}  // namespace ptop
