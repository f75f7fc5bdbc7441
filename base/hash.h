#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace ptop {

// 64-bit hashes that are the same in every run, and wide enough to serve as identities.
uint64_t HashBytes(const void* data, size_t size, uint64_t seed = 0);

inline uint64_t HashText(std::string_view text, uint64_t seed = 0) {
  return HashBytes(text.data(), text.size(), seed);
}

inline uint64_t HashNumber(uint64_t number, uint64_t seed = 0) {
  return HashBytes(&number, sizeof number, seed);
}

}  // namespace ptop
