#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <utility>

#include "base/block_queue.h"
#include "collector/records/pinned_files.h"
#include "collector/records/record_decoder.h"
#include "collector/records/stack_tops.h"

namespace ptop {

// What is left of a sample's stack.
enum class StackPortion : uint16_t { kWhole, kTrimmed, kLeafOnly };

// From the reader thread to the resolver thread: raw records, and calls that must run in order with them.
// Samples stop at `capacity` bytes, and other records a quarter beyond it.
class RecordQueue {
 public:
  explicit RecordQueue(size_t capacity) : capacity_(capacity) {}

  // Reader thread.

  // Room for a record, whose size is a multiple of eight.
  std::byte* Append(size_t size, StackPortion portion = StackPortion::kWhole);
  // What the BPF program copied for the sample that is appended next.
  void AppendCopied(std::span<const uint64_t> words);
  void AppendMoreStack(std::shared_ptr<const CopiedStack> stack);
  // What it holds counts towards the capacity until it has run.
  void Post(std::function<void()> call, size_t held_bytes = 0);
  void Publish() {
    unpublished_stack_bytes_ = 0;
    blocks_.Publish();
  }
  void Close() { blocks_.Close(); }
  size_t unpublished() const { return blocks_.unpublished() + unpublished_stack_bytes_; }
  bool FullerThan(size_t percent) const {
    return blocks_.backlog() + posted_bytes_.load(std::memory_order_relaxed) > capacity_ / 100 * percent;
  }

  // Both threads.
  StackTops& stack_tops() { return stack_tops_; }
  PinnedFiles& pinned_files() { return pinned_files_; }

  // Resolver thread. Returns once the queue is closed and empty.
  void Consume(RecordDecoder& decoder, RecordSink& sink);

 private:
  // An entry with no record stands for the next call.
  struct alignas(8) Entry {
    uint32_t record_bytes;
    StackPortion portion;
    bool is_copied = false;
  };

  void RunNextCall();

  const size_t capacity_;
  BlockQueue blocks_;
  StackTops stack_tops_;
  PinnedFiles pinned_files_;
  std::shared_ptr<const CopiedStack> next_stack_;  // Resolver thread.
  size_t unpublished_stack_bytes_ = 0;
  std::mutex calls_mutex_;
  std::deque<std::pair<std::function<void()>, size_t>> calls_;
  std::atomic<size_t> posted_bytes_ = 0;
};

}  // namespace ptop
