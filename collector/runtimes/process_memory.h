#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>

namespace ptop {

// Another process's memory, as it is now: later than the sample, while the process runs on. The process
// chooses every byte, so bound each length and loop that comes from it. Reads are rationed, and fail when a
// process has used up its share.
class ProcessMemory {
 public:
  virtual ~ProcessMemory() = default;

  // All of it, or false. One system call.
  virtual bool Read(uint64_t address, std::span<std::byte> bytes) = 0;

  template <typename Value = uint64_t>
  std::optional<Value> Get(uint64_t address) {
    Value value;
    return Read(address, std::as_writable_bytes(std::span(&value, 1))) ? std::optional(value) : std::nullopt;
  }

  // Nothing if `size` is above `limit`.
  std::optional<std::string> Text(uint64_t address, uint64_t size, size_t limit) {
    if (size > limit) return std::nullopt;
    std::string text(size, 0);
    if (size != 0 && !Read(address, std::as_writable_bytes(std::span(text)))) return std::nullopt;
    return text;
  }
};

// A value from bytes that were read in one piece. Zero if they end before it does.
template <typename Value = uint64_t>
Value ValueAt(std::string_view bytes, size_t offset) {
  Value value{};
  if (offset <= bytes.size() && bytes.size() - offset >= sizeof value)
    std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

}  // namespace ptop
