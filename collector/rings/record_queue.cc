#include "collector/rings/record_queue.h"

#include <cstring>
#include <utility>

#include "base/log.h"
#include "base/prefetch.h"
#include "collector/records/copied_stack.h"

namespace ptop {
namespace {

// Of the next record: its fields, and the top of its stack.
constexpr size_t kReadAheadBytes = 1024;

// Applies to one sample what the reader decided or found about it.
class AmendingSink : public ForwardingSink {
 public:
  using ForwardingSink::ForwardingSink;

  void OnSample(const SampleRecord& sample) override {
    SampleRecord amended = sample;
    if (leaf_only) {
      amended.callchain = {};
      amended.user_registers = {};
    }
    amended.copied = copied;
    amended.more_stack = more_stack;
    ForwardingSink::OnSample(amended);
  }

  bool leaf_only = false;
  std::vector<std::byte> copied;
  std::shared_ptr<const CopiedStack> more_stack;
};

}  // namespace

std::byte* RecordQueue::Append(size_t size, StackPortion portion) {
  const Entry entry{static_cast<uint32_t>(size), portion};
  std::byte* room = blocks_.Append(sizeof entry + size);
  std::memcpy(room, &entry, sizeof entry);
  return room + sizeof entry;
}

void RecordQueue::AppendCopied(std::span<const uint64_t> words) {
  const Entry entry{.record_bytes = static_cast<uint32_t>(words.size_bytes()), .is_copied = true};
  std::byte* room = blocks_.Append(sizeof entry + words.size_bytes());
  std::memcpy(room, &entry, sizeof entry);
  std::memcpy(room + sizeof entry, words.data(), words.size_bytes());
}

void RecordQueue::AppendMoreStack(std::shared_ptr<const CopiedStack> stack) {
  unpublished_stack_bytes_ += stack->bytes.size();
  Post([this, stack = std::move(stack)] { next_stack_ = stack; });
}

void RecordQueue::Post(std::function<void()> call, size_t held_bytes) {
  posted_bytes_.fetch_add(held_bytes, std::memory_order_relaxed);
  {
    const std::lock_guard lock(calls_mutex_);
    calls_.emplace_back(std::move(call), held_bytes);
  }
  Append(0);
}

void RecordQueue::RunNextCall() {
  std::unique_lock lock(calls_mutex_);
  const auto [call, held_bytes] = std::move(calls_.front());
  calls_.pop_front();
  lock.unlock();
  call();
  posted_bytes_.fetch_sub(held_bytes, std::memory_order_relaxed);
}

void RecordQueue::Consume(RecordDecoder& decoder, RecordSink& sink) {
  AmendingSink amending(sink);
  for (Bytes rest = blocks_.Take(); !rest.empty(); rest = rest.empty() ? blocks_.Take() : rest) {
    Entry entry;
    std::memcpy(&entry, rest.data(), sizeof entry);
    const Bytes record = rest.subspan(sizeof entry, entry.record_bytes);
    rest = rest.subspan(sizeof entry + record.size());
    for (size_t at = 0; at < std::min<size_t>(rest.size(), kReadAheadBytes); at += 64)
      PrefetchLine(&rest[at]);
    if (record.empty()) {
      RunNextCall();
      continue;
    }
    if (entry.is_copied) {
      amending.copied.assign(record.begin(), record.end());
      continue;
    }
    amending.leaf_only = entry.portion == StackPortion::kLeafOnly;
    if (next_stack_) amending.more_stack = std::move(next_stack_);
    RecordSink& taker =
        amending.leaf_only || !amending.copied.empty() || amending.more_stack ? amending : sink;
    const Status status = decoder.Decode(record, taker, entry.portion != StackPortion::kWhole);
    amending.copied.clear();
    amending.more_stack.reset();
    if (!status.ok()) Log(LogLevel::kDebug, "skipped a record: {}", MessageOf(status));
  }
}

}  // namespace ptop
