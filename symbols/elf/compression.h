#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "symbols/elf/elf_file.h"

namespace ptop {

// How a section's bytes lie in its file.
struct SectionPacking {
  enum class Method { kPlain, kZlib, kZstd };

  Method method = Method::kPlain;
  uint64_t header_size = 0;
  uint64_t size = 0;  // Unpacked.
};

StatusOr<SectionPacking> PackingOf(const ElfFile& elf, const ElfSection& section);
// Fills `output`, which has the unpacked size. libelf's own inflation is far slower, and lacks zstd.
Status Unpack(const ElfFile& elf, const ElfSection& section, const SectionPacking& packing,
              std::span<std::byte> output);

// Nothing if it is damaged, or longer than `limit`.
std::optional<std::string> UnpackXz(Bytes packed, size_t limit);
// As a debug link has it.
StatusOr<uint32_t> Crc32Of(const TargetFile& file);

}  // namespace ptop
