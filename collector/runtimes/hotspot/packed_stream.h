#pragma once

#include <cstdint>
#include <string_view>

namespace ptop::hotspot {

// Reads HotSpot's integers of one to five bytes. Past the end it gives zeros, and is no longer ok.
class PackedStream {
 public:
  static constexpr size_t kLongestInteger = 5;

  // From JDK 20, each byte is one higher, so that none is zero.
  PackedStream(std::string_view bytes, uint32_t jdk_version)
      : bytes_(bytes), bias_(jdk_version >= 20 ? 1 : 0) {}

  bool ok() const { return ok_; }

  uint8_t Byte() {
    ok_ = ok_ && !bytes_.empty();
    if (!ok_) return 0;
    const auto byte = static_cast<uint8_t>(bytes_.front());
    bytes_.remove_prefix(1);
    return byte;
  }

  uint32_t Unsigned() {
    constexpr uint8_t kLeastThatContinues = 192;
    uint32_t sum = 0;
    for (size_t place = 0; place < kLongestInteger; ++place) {
      const uint8_t byte = Byte();
      ok_ = ok_ && byte >= bias_;
      if (!ok_) return 0;
      sum += (byte - bias_) << (6 * place);
      if (byte < kLeastThatContinues) break;
    }
    return sum;
  }

  // In two's complement, to be added to an unsigned value.
  uint32_t Signed() {
    const uint32_t folded = Unsigned();
    return (folded >> 1) ^ (0 - (folded & 1));
  }

 private:
  std::string_view bytes_;
  uint32_t bias_;
  bool ok_ = true;
};

}  // namespace ptop::hotspot
