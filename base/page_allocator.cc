#include "base/page_allocator.h"

#include <sys/mman.h>

#include <new>

namespace ptop {
namespace {

constexpr size_t kSmallestMappedBlock = size_t{256} << 10;

}  // namespace

void* AllocatePages(size_t bytes) {
  if (bytes < kSmallestMappedBlock) return ::operator new(bytes);
  void* const block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) throw std::bad_alloc();
  return block;
}

void FreePages(void* block, size_t bytes) {
  if (bytes < kSmallestMappedBlock) {
    ::operator delete(block);
  } else {
    munmap(block, bytes);
  }
}

}  // namespace ptop
