#include "symbols/elf/compression.h"

#include <elf.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include <array>
#include <vector>

#include "base/sparse_memory.h"

namespace ptop {
namespace {

bool InflateExactly(Bytes packed, std::span<std::byte> output) {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return inflater && libdeflate_zlib_decompress(inflater.get(), packed.data(), packed.size(), output.data(),
                                                output.size(), nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace

StatusOr<SectionPacking> PackingOf(const ElfFile& elf, const ElfSection& section) {
  constexpr uint32_t kElfCompressZstd = 2;
  const bool gnu_style = section.name.starts_with(".zdebug");
  if (!gnu_style && !(section.flags & SHF_COMPRESSED)) return SectionPacking{.size = section.range.size};
  const size_t header_size = gnu_style || elf.word_size() == 4 ? sizeof(Elf32_Chdr) : sizeof(Elf64_Chdr);
  if (section.range.size < header_size) return Failure("{} is damaged", section.name);
  std::array<std::byte, sizeof(Elf64_Chdr)> header{};
  RETURN_IF_ERROR(elf.file().Read(section.offset.value, std::span(header).first(header_size)));
  ByteReader reader(header);
  if (gnu_style) {
    if (AsText(reader.Take(4)) != "ZLIB") return Failure("{} is damaged", section.name);
    return SectionPacking{SectionPacking::Method::kZlib, header_size, ByteSwap(reader.U64())};
  }
  const auto type = static_cast<uint32_t>(ReadWord(reader, elf.word_size()));
  if (type != ELFCOMPRESS_ZLIB && type != kElfCompressZstd)
    return Failure("{} is compressed by an unknown method", section.name);
  return SectionPacking{
      type == ELFCOMPRESS_ZLIB ? SectionPacking::Method::kZlib : SectionPacking::Method::kZstd, header_size,
      ReadWord(reader, elf.word_size())};
}

Status Unpack(const ElfFile& elf, const ElfSection& section, const SectionPacking& packing,
              std::span<std::byte> output) {
  SparseMemory packed = SparseMemory::Reserve(section.range.size);
  if (!packed.data()) return Failure("there is no memory for {}", section.name);
  packed.Prepare(0, packed.size());
  RETURN_IF_ERROR(elf.file().Read(section.offset.value, {packed.data(), packed.size()}));
  const Bytes input = Bytes(packed.data(), packed.size()).subspan(packing.header_size);
  const bool whole =
      packing.method == SectionPacking::Method::kZlib
          ? InflateExactly(input, output)
          : ZSTD_decompress(output.data(), output.size(), input.data(), input.size()) == output.size();
  return whole ? OkStatus() : Failure("{} is damaged", section.name);
}

std::optional<std::string> UnpackXz(Bytes packed, size_t limit) {
  const SparseMemory output = SparseMemory::Reserve(limit);
  uint64_t decoder_limit = 256 << 20;
  size_t read = 0;
  size_t written = 0;
  if (!output.data() ||
      lzma_stream_buffer_decode(&decoder_limit, 0, nullptr, reinterpret_cast<const uint8_t*>(packed.data()),
                                &read, packed.size(), reinterpret_cast<uint8_t*>(output.data()), &written,
                                limit) != LZMA_OK)
    return std::nullopt;
  return std::string(AsText({output.data(), written}));
}

StatusOr<uint32_t> Crc32Of(const TargetFile& file) {
  std::vector<std::byte> block(256 << 10);
  uint32_t crc = 0;
  for (uint64_t offset = 0; offset < file.facts().size; offset += block.size()) {
    block.resize(std::min<uint64_t>(block.size(), file.facts().size - offset));
    RETURN_IF_ERROR(file.Read(offset, block));
    crc = libdeflate_crc32(crc, block.data(), block.size());
  }
  return crc;
}

}  // namespace ptop
