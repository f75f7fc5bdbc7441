#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "base/sparse_memory.h"
#include "symbols/elf/compression.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/elf_handle.h"

namespace ptop {

// The most that one section may hold, unpacked.
inline constexpr uint64_t kMostTableBytes = uint64_t{512} << 20;
inline constexpr uint64_t kMostDwarfBytes = uint64_t{4} << 30;

// A few sections of an ELF file, unpacked, as a small ELF file in memory. libelf and libdw see nothing else,
// so they neither decompress what is not needed nor find paths to open. A section reads as zeros until it is
// loaded, and costs only the blocks that are. One thread at a time.
class SectionImage {
 public:
  // Sections go by their place in `sections`. A null one is empty.
  static StatusOr<std::unique_ptr<SectionImage>> Create(std::shared_ptr<const ElfFile> elf,
                                                        const std::vector<const ElfSection*>& sections,
                                                        uint64_t limit = kMostTableBytes);
  // The same with everything loaded, or null.
  static std::unique_ptr<SectionImage> Loaded(std::shared_ptr<const ElfFile> elf,
                                              const std::vector<const ElfSection*>& sections);

  Elf* handle() const { return handle_.get(); }
  // Null for an empty section.
  Elf_Data* data(size_t section) const;
  // Whether loaded or not.
  Bytes bytes(size_t section) const;

  // As much of the range as the section has. Empty if it cannot be read.
  Bytes Load(size_t section, uint64_t offset = 0, uint64_t size = UINT64_MAX);
  // Up to a NUL. Empty if it cannot be read.
  std::string_view LoadString(size_t section, uint64_t offset);
  // Frees the blocks that lie wholly in a range, unless they would have to be unpacked again.
  void Unload(size_t section, uint64_t offset, uint64_t size);
  bool failed() const { return failed_; }
  size_t memory_bytes() const { return loaded_bytes_; }

 private:
  struct Part {
    const ElfSection* source = nullptr;
    SectionPacking packing;
    uint64_t place = 0;
    std::vector<bool> has_block;
  };

  SectionImage() = default;
  template <typename FileHeader, typename SectionHeader>
  void WriteHeaders();
  bool LoadBlocks(Part& part, size_t first, size_t end);

  std::shared_ptr<const ElfFile> elf_;
  std::vector<Part> parts_;
  SparseMemory memory_;
  ElfHandle handle_;
  size_t loaded_bytes_ = 0;
  bool failed_ = false;
};

}  // namespace ptop
