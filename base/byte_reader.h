#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>

namespace ptop {

using Bytes = std::span<const std::byte>;

inline std::string_view AsText(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}
inline Bytes AsBytes(std::string_view text) { return std::as_bytes(std::span(text)); }

template <typename Integer>
Integer ByteSwap(Integer value) {
  static_assert(std::is_integral_v<Integer>);
  if constexpr (sizeof value == 2) return __builtin_bswap16(value);
  if constexpr (sizeof value == 4) return __builtin_bswap32(value);
  if constexpr (sizeof value == 8) return __builtin_bswap64(value);
  return value;
}

// Reads untrusted, unaligned bytes. Past the end it gives zeros and empty spans and ok() turns false,
// so a parser checks once, after reading.
class ByteReader {
 public:
  explicit ByteReader(Bytes bytes, bool swap = false) : rest_(bytes), swap_(swap) {}

  bool ok() const { return ok_; }
  bool swaps() const { return swap_; }
  Bytes rest() const { return rest_; }

  // Inlined, the division is by a constant and a parser's reader stays in registers.
  [[gnu::always_inline]] Bytes Take(uint64_t count, size_t element_size = 1) {
    if (count > rest_.size() / element_size) {
      ok_ = false;
      return rest_ = {};
    }
    const Bytes taken = rest_.first(count * element_size);
    rest_ = rest_.subspan(taken.size());
    return taken;
  }

  template <typename Integer>
  [[gnu::always_inline]] Integer Read() {
    Integer value{};
    const Bytes bytes = Take(sizeof value);
    if (!bytes.empty()) std::memcpy(&value, bytes.data(), sizeof value);
    return swap_ ? ByteSwap(value) : value;
  }
  uint8_t U8() { return Read<uint8_t>(); }
  uint16_t U16() { return Read<uint16_t>(); }
  [[gnu::always_inline]] uint32_t U32() { return Read<uint32_t>(); }
  [[gnu::always_inline]] uint64_t U64() { return Read<uint64_t>(); }

  // Text up to a NUL, which is consumed too, or up to the end.
  std::string_view CString() {
    const std::string_view text = AsText(rest_).substr(0, AsText(rest_).find('\0'));
    Take(std::min(text.size() + 1, rest_.size()));
    return text;
  }

 private:
  Bytes rest_;
  bool swap_;
  bool ok_ = true;
};

}  // namespace ptop
