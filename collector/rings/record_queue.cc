#include "collector/rings/record_queue.h"

#include <cstring>
#include <utility>

#include "base/log.h"
#include "base/prefetch.h"

namespace ptop {
namespace {

// Of the next record: its fields, and the top of its stack.
constexpr size_t kReadAheadBytes = 1024;

class LeafOnlySink : public ForwardingSink {
 public:
  using ForwardingSink::ForwardingSink;

  void OnSample(const SampleRecord& sample) override {
    SampleRecord leaf = sample;
    leaf.callchain = {};
    leaf.user_registers = {};
    ForwardingSink::OnSample(leaf);
  }
};

}  // namespace

std::byte* RecordQueue::Append(size_t size, StackPortion portion) {
  const Entry entry{static_cast<uint32_t>(size), portion};
  std::byte* room = blocks_.Append(sizeof entry + size);
  std::memcpy(room, &entry, sizeof entry);
  return room + sizeof entry;
}

void RecordQueue::Post(std::function<void()> call) {
  {
    const std::lock_guard lock(calls_mutex_);
    calls_.push_back(std::move(call));
  }
  Append(0);
}

void RecordQueue::RunNextCall() {
  std::unique_lock lock(calls_mutex_);
  const std::function<void()> call = std::move(calls_.front());
  calls_.pop_front();
  lock.unlock();
  call();
}

void RecordQueue::Consume(RecordDecoder& decoder, RecordSink& sink) {
  LeafOnlySink leaf_only(sink);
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
    RecordSink& taker = entry.portion == StackPortion::kLeafOnly ? leaf_only : sink;
    const Status status = decoder.Decode(record, taker, entry.portion != StackPortion::kWhole);
    if (!status.ok()) Log(LogLevel::kDebug, "skipped a record: {}", MessageOf(status));
  }
}

}  // namespace ptop
