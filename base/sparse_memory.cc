#include "base/sparse_memory.h"

#include <sys/mman.h>
#include <unistd.h>

namespace ptop {

SparseMemory::SparseMemory(size_t size, int flags) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages != MAP_FAILED) pages_ = {static_cast<std::byte*>(pages), Unmap{size}};
}

SparseMemory SparseMemory::Reserve(uint64_t size) {
  if (size != static_cast<size_t>(size)) return {};
  SparseMemory memory(size, MAP_PRIVATE);
  // One byte would otherwise cost a huge page.
  if (memory.data() && size >= (1 << 20)) madvise(memory.data(), size, MADV_NOHUGEPAGE);
  return memory;
}

SparseMemory SparseMemory::SharedWithChildren(size_t size) { return {size, MAP_SHARED}; }

void SparseMemory::Prepare(size_t offset, size_t length) {
  const size_t slack = offset % getpagesize();
  madvise(data() + offset - slack, length + slack, MADV_POPULATE_WRITE);
}

void SparseMemory::Release(size_t offset, size_t length) {
  const size_t page = getpagesize();
  const size_t first = (offset + page - 1) / page * page;
  const size_t end = (offset + length) / page * page;
  if (first < end) madvise(data() + first, end - first, MADV_DONTNEED);
}

void SparseMemory::Unmap::operator()(std::byte* pages) const { munmap(pages, size); }

}  // namespace ptop
