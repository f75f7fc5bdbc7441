#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>
#include <utility>

#include "base/page_allocator.h"

namespace ptop {

// An array that grows without moving its elements, so that any thread can read those whose index it was
// given while one thread appends. Each segment is twice the last, and is touched only as it fills.
template <typename T>
class StableArray {
 public:
  StableArray() = default;
  StableArray(const StableArray&) = delete;
  StableArray& operator=(const StableArray&) = delete;
  ~StableArray() {
    static_assert(std::is_trivially_destructible_v<T>);
    for (uint32_t i = 0; i < segments_.size() && segments_[i] != nullptr; ++i)
      FreePages(segments_[i], BytesOf(i));
  }

  [[gnu::always_inline]] T& operator[](uint32_t index) const {
    const auto [segment, offset] = Place(index);
    return segments_[segment][offset];
  }
  uint32_t size() const { return size_.load(std::memory_order_acquire); }

  template <typename... Members>
  void Append(Members&&... members) {
    const uint32_t index = size();
    const auto [segment, offset] = Place(index);
    if (offset == 0) segments_[segment] = static_cast<T*>(AllocatePages(BytesOf(segment)));
    new (segments_[segment] + offset) T{std::forward<Members>(members)...};
    size_.store(index + 1, std::memory_order_release);
  }

 private:
  static constexpr uint32_t kFirstBits = 6;
  static constexpr uint32_t kFirst = 1U << kFirstBits;

  static size_t BytesOf(uint32_t segment) { return sizeof(T) * (kFirst << segment); }
  [[gnu::always_inline]] static std::pair<uint32_t, uint32_t> Place(uint32_t index) {
    const uint32_t shifted = index + kFirst;
    const uint32_t top_bit = 31 - std::countl_zero(shifted | kFirst);  // So that GCC sees its lower bound.
    return {top_bit - kFirstBits, shifted - (1U << top_bit)};
  }

  std::array<T*, 32 - kFirstBits> segments_{};
  std::atomic<uint32_t> size_ = 0;
};

}  // namespace ptop
