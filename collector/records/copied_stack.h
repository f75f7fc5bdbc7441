#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/byte_reader.h"

namespace ptop {

// The stack memory that the BPF program copied at one sample, besides the kernel's dump.
struct CopiedStack {
  struct Part {
    uint64_t start = 0;
    size_t offset = 0, size = 0;  // In `bytes`.
  };

  Bytes BytesOf(const Part& part) const { return Bytes(bytes).subspan(part.offset, part.size); }

  std::vector<Part> parts;
  std::vector<std::byte> bytes;
  bool was_shed = false;  // Some is missing because ptop was behind.
};

}  // namespace ptop
