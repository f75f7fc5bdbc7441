#pragma once

#include <cstdint>
#include <cstring>
#include <optional>

#include "base/byte_reader.h"

namespace ptop {

// The copy of a thread's stack that came with a sample.
struct StackDump {
  uint64_t start = 0;  // The stack pointer at the time.
  Bytes bytes;
  uint8_t word_size = 8;
  bool foreign_byte_order = false;

  std::optional<uint64_t> Word(uint64_t address) const {
    return word_size == 8 ? Read<uint64_t>(address) : Read<uint32_t>(address);
  }

  template <typename Integer>
  std::optional<uint64_t> Read(uint64_t address) const {
    const uint64_t offset = address - start;
    if (offset >= bytes.size() || bytes.size() - offset < sizeof(Integer)) return std::nullopt;
    Integer value;
    std::memcpy(&value, bytes.data() + offset, sizeof value);
    return foreign_byte_order ? ByteSwap(value) : value;
  }
};

}  // namespace ptop
