#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "base/byte_reader.h"

namespace ptop {

// Carries bytes from one thread to another in blocks, so that a lock and a wake-up serve many entries.
// The producer bounds its memory, by watching backlog(). Blocks that a backlog needed go back to the system.
class BlockQueue {
 public:
  static constexpr size_t kBlockBytes = size_t{256} << 10;

  // Producer.

  // Room for an entry of at most kBlockBytes, directly after the last one or at the start of a block.
  std::byte* Append(size_t size);
  // Hands over all that was appended. A long run of entries is handed over without it.
  void Publish();
  // Publishes for the last time.
  void Close();
  size_t unpublished() const { return unpublished_; }
  // The bytes appended and not yet consumed.
  size_t backlog() const { return appended_ - consumed_.load(std::memory_order_relaxed); }

  // Consumer. Waits for whole entries, which stay valid until the next call. Empty after the last.
  Bytes Take();

 private:
  struct Unmap {
    void operator()(std::byte* memory) const;
  };
  struct Block {
    std::unique_ptr<std::byte, Unmap> memory;
    size_t used = 0;
  };

  void HandOver();
  Block EmptyBlock();

  Block filling_;
  size_t appended_ = 0;
  size_t unpublished_ = 0;

  std::mutex mutex_;
  std::condition_variable published_;
  std::deque<Block> full_;
  std::vector<Block> spare_;
  bool closed_ = false;

  Block taken_;
  std::atomic<size_t> consumed_ = 0;
};

}  // namespace ptop
