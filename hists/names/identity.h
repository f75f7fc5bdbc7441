#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>

#include "base/page_allocator.h"

namespace ptop {

// Folds numbers, ids and hashes into one hash that is wide enough to serve as an identity.
template <typename... Values>
constexpr uint64_t Mix(uint64_t hash, Values... values) {
  const auto step = [&hash](uint64_t value) {
    hash = (hash + 1) * 0x9e3779b97f4a7c15 + value;
    hash = (hash ^ (hash >> 32)) * 0xd6e8feb86659fd93;
    hash ^= hash >> 32;
  };
  (step(static_cast<uint64_t>(values)), ...);
  return hash;
}

// From an identity to a place in an array.
using IdentityIndex = absl::flat_hash_map<uint64_t, uint32_t, absl::Hash<uint64_t>, std::equal_to<>,
                                          PageAllocator<std::pair<const uint64_t, uint32_t>>>;
// What one of its entries takes, at the table's usual load.
inline constexpr size_t kIndexEntryBytes = 26;

}  // namespace ptop
