#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

#include "base/byte_reader.h"

namespace ptop {

// The copy of a thread's stack that came with a sample.
struct StackDump {
  uint64_t start = 0;  // The stack pointer at the time.
  Bytes bytes;
  uint8_t word_size = 8;
  bool foreign_byte_order = false;
  // Where more was copied: every part, this one too. Only PartWith and Word look there.
  const std::vector<StackDump>* parts = nullptr;

  bool HasWord(uint64_t address) const {
    const uint64_t offset = address - start;
    return offset < bytes.size() && bytes.size() - offset >= word_size;
  }
  // The dump must have it.
  uint64_t WordAt(uint64_t address) const {
    return word_size == 8 ? Load<uint64_t>(address) : Load<uint32_t>(address);
  }
  // This one, if no other has the word.
  const StackDump& PartWith(uint64_t address) const {
    if (parts == nullptr || HasWord(address)) return *this;
    for (const StackDump& part : *parts) {
      if (part.HasWord(address)) return part;
    }
    return *this;
  }
  std::optional<uint64_t> Word(uint64_t address) const {
    const StackDump& part = PartWith(address);
    return part.HasWord(address) ? std::optional(part.WordAt(address)) : std::nullopt;
  }

  template <typename Integer>
  Integer Load(uint64_t address) const {
    Integer value;
    std::memcpy(&value, bytes.data() + (address - start), sizeof value);
    return foreign_byte_order ? ByteSwap(value) : value;
  }
};

}  // namespace ptop
