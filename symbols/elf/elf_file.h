#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "arch/architecture.h"
#include "base/addresses.h"
#include "base/status.h"
#include "symbols/files/target_file.h"

namespace ptop {

struct AddressRange {
  ElfAddress start;
  uint64_t size = 0;

  ElfAddress end() const { return start + size; }
  bool Contains(ElfAddress address) const { return address - start < size; }
};

struct ElfSection {
  std::string name;
  uint32_t type = 0;
  uint32_t link = 0;
  uint64_t flags = 0;
  AddressRange range;  // Its size is that in the file, where the section is compressed.
  FileOffset offset;
  uint64_t alignment = 0;

  bool is_code() const;
};

struct ElfSegment {
  uint32_t type = 0;
  bool executable = false;
  AddressRange range;  // Only as far as the file backs it.
  FileOffset offset;
  uint64_t alignment = 0;
};

// The headers of a little-endian ELF file. It never changes, so any thread may use it.
class ElfFile {
 public:
  static StatusOr<std::shared_ptr<const ElfFile>> Open(std::shared_ptr<TargetFile> file);

  ElfFile(const ElfFile&) = delete;

  const TargetFile& file() const { return *file_; }
  Arch arch() const { return ArchOfElfMachine(machine_); }
  uint16_t machine() const { return machine_; }
  uint8_t word_size() const { return word_size_; }
  ElfAddress entry_point() const { return entry_point_; }
  const std::string& build_id() const { return build_id_; }
  // By their numbers in the file. A file without section headers gets those that its segments imply.
  const std::vector<ElfSection>& sections() const { return sections_; }
  const std::vector<ElfSegment>& segments() const { return segments_; }

  // These give null unless the file holds the section's bytes. `.debug_x` finds `.zdebug_x` too.
  const ElfSection* Section(std::string_view name) const;
  const ElfSection* SectionOfType(uint32_t type) const;
  const ElfSection* LinkOf(const ElfSection& section) const;
  const ElfSection* CodeSectionAt(ElfAddress address) const;
  const ElfSegment* SegmentAt(ElfAddress address) const;

  // Up to `size` bytes, to the end of their segment.
  StatusOr<std::string> BytesAt(ElfAddress address, size_t size) const;
  // A pointer as the file has it, before relocation. Zero if there is none.
  uint64_t WordAt(ElfAddress address) const;
  size_t memory_bytes() const;

 private:
  friend class ElfHeaderReader;
  ElfFile() = default;

  std::shared_ptr<TargetFile> file_;
  uint16_t machine_ = 0;
  uint8_t word_size_ = 8;
  ElfAddress entry_point_;
  std::string build_id_;
  std::vector<ElfSection> sections_;
  std::vector<const ElfSection*> code_sections_;
  std::vector<ElfSegment> segments_;
};

inline uint64_t ReadWord(ByteReader& reader, uint8_t word_size) {
  return word_size == 8 ? reader.U64() : reader.U32();
}

}  // namespace ptop
