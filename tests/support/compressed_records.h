#pragma once

#include <zstd.h>

#include <string>

#include "collector/file/record_types.h"
#include "tests/support/record_builder.h"

namespace ptop {

inline std::string ZstdFrameOf(const std::string& plain) {
  std::string packed(ZSTD_compressBound(plain.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), 1));
  return packed;
}

// As perf record -z writes them, in pieces of either type.
inline std::string CompressedRecords(const std::string& records, uint32_t type = kRecordCompressed,
                                     size_t piece_size = 60000, bool big_endian = false) {
  const std::string packed = ZstdFrameOf(records);
  const RecordBuilder make(FakeAttr(), 1, big_endian);
  std::string pieces;
  for (size_t at = 0; at < packed.size(); at += piece_size) {
    const std::string piece = packed.substr(at, piece_size);
    pieces += make.Bare(
        type, type == kRecordCompressed ? piece : make.Body().U64(piece.size()).Text(piece).bytes());
  }
  return pieces;
}

}  // namespace ptop
