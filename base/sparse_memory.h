#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace ptop {

// Zeroed memory in which only the pages that are written cost anything.
class SparseMemory {
 public:
  SparseMemory() = default;
  // data() is null if there is no room.
  static SparseMemory Reserve(uint64_t size);
  static SparseMemory SharedWithChildren(size_t size);

  std::byte* data() const { return pages_.get(); }
  size_t size() const { return pages_.get_deleter().size; }
  // Makes room for a range that is about to be filled, which is far cheaper than a fault for each page.
  void Prepare(size_t offset, size_t length);
  // Gives back the pages that lie wholly in a range.
  void Release(size_t offset, size_t length);

 private:
  struct Unmap {
    size_t size;
    void operator()(std::byte* pages) const;
  };
  SparseMemory(size_t size, int flags);

  std::unique_ptr<std::byte, Unmap> pages_{nullptr, Unmap{0}};
};

}  // namespace ptop
