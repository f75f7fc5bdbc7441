#pragma once

#include <dwarf.h>

#include <cstdint>
#include <optional>

#include "symbols/elf/elf_file.h"

namespace ptop {

// Seven bits a byte, least first, as DWARF, Go and ARM's tables all have it.
inline uint64_t ReadVarint(ByteReader& reader) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = reader.U8();
    value |= uint64_t{byte & 0x7fu} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

// A pointer in one of .eh_frame's fixed-size encodings, which libdw does not export. It lies at `place`.
inline std::optional<uint64_t> ReadEncodedPointer(ByteReader& reader, uint8_t encoding, ElfAddress place,
                                                  uint8_t word_size) {
  uint64_t value = 0;
  switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
      value = ReadWord(reader, word_size);
      break;
    case DW_EH_PE_udata4:
      value = reader.U32();
      break;
    case DW_EH_PE_sdata4:
      value = reader.Read<int32_t>();
      break;
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
      value = reader.U64();
      break;
    default:
      return std::nullopt;
  }
  if ((encoding & 0x70) == DW_EH_PE_pcrel) value += place.value;
  if (!reader.ok()) return std::nullopt;
  return word_size == 8 ? value : static_cast<uint32_t>(value);
}

}  // namespace ptop
