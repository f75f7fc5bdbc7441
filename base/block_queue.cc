#include "base/block_queue.h"

#include <sys/mman.h>

#include <cstring>
#include <new>
#include <utility>

namespace ptop {
namespace {

constexpr size_t kMostSpareBlocks = 40;
constexpr size_t kMostUnpublishedBytes = 8 * BlockQueue::kBlockBytes;

}  // namespace

void BlockQueue::Unmap::operator()(std::byte* memory) const { munmap(memory, kBlockBytes); }

std::byte* BlockQueue::Append(size_t size) {
  if (filling_.used + size > kBlockBytes) unpublished_ >= kMostUnpublishedBytes ? Publish() : HandOver();
  if (!filling_.memory) filling_ = EmptyBlock();
  appended_ += size;
  unpublished_ += size;
  return filling_.memory.get() + std::exchange(filling_.used, filling_.used + size);
}

void BlockQueue::Publish() {
  if (std::exchange(unpublished_, 0) == 0) return;
  HandOver();
  published_.notify_one();
}

void BlockQueue::Close() {
  HandOver();
  const std::lock_guard lock(mutex_);
  closed_ = true;
  published_.notify_one();
}

void BlockQueue::HandOver() {
  if (filling_.used == 0) return;
  const std::lock_guard lock(mutex_);
  // Else a stalled consumer would hold a nearly empty block for every Publish.
  if (!full_.empty() && full_.back().used + filling_.used <= kBlockBytes) {
    std::memcpy(full_.back().memory.get() + full_.back().used, filling_.memory.get(), filling_.used);
    full_.back().used += std::exchange(filling_.used, 0);
  } else {
    full_.push_back(std::exchange(filling_, {}));
  }
}

BlockQueue::Block BlockQueue::EmptyBlock() {
  if (const std::lock_guard lock(mutex_); !spare_.empty()) {
    Block block = std::move(spare_.back());
    spare_.pop_back();
    return block;
  }
  // Not from malloc, which would keep the memory of a backlog that has passed.
  void* memory = mmap(nullptr, kBlockBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return {std::unique_ptr<std::byte, Unmap>(static_cast<std::byte*>(memory))};
}

Bytes BlockQueue::Take() {
  consumed_.fetch_add(std::exchange(taken_.used, 0), std::memory_order_relaxed);
  Block done = std::move(taken_);
  std::unique_lock lock(mutex_);
  if (done.memory && spare_.size() < kMostSpareBlocks) spare_.push_back(std::move(done));
  published_.wait(lock, [&] { return closed_ || !full_.empty(); });
  if (full_.empty()) return {};
  taken_ = std::move(full_.front());
  full_.pop_front();
  return {taken_.memory.get(), taken_.used};
}

}  // namespace ptop
