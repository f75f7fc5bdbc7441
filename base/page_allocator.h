#pragma once

#include <cstddef>
#include <vector>

namespace ptop {

// Large blocks come straight from the kernel and go straight back. In malloc's heap, arrays of many
// megabytes that are replaced again and again leave holes that stay resident.
void* AllocatePages(size_t bytes);
void FreePages(void* block, size_t bytes);

template <typename T>
struct PageAllocator {
  using value_type = T;

  PageAllocator() = default;
  template <typename Other>
  PageAllocator(const PageAllocator<Other>& /*other*/) {}  // NOLINT(google-explicit-constructor)

  T* allocate(size_t count) { return static_cast<T*>(AllocatePages(count * sizeof(T))); }
  void deallocate(T* block, size_t count) { FreePages(block, count * sizeof(T)); }
  bool operator==(const PageAllocator&) const = default;
};

template <typename T>
using LargeVector = std::vector<T, PageAllocator<T>>;

}  // namespace ptop
