#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <cstring>
#include <vector>

#include "base/byte_reader.h"
#include "base/prefetch.h"

namespace ptop {

// Every live event samples at least this, and adds no id, so that the reader finds these fields in the same
// place in all records.
inline constexpr uint64_t kLiveSampleType =
    PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;

// Each CPU has a ring for each, so that a flood of one kind loses nothing of another.
enum class RingKind : uint8_t { kSamples, kTasks, kSwitches };

struct RingRecord {
  Bytes bytes;
  perf_event_header header{};
  uint64_t id = 0;
  int32_t pid = -1;  // Of the task that ran.
  int32_t tid = -1;
  uint64_t time = 0;
  uint32_t ring = 0;
  RingKind kind = RingKind::kSamples;
};

// The reading end of a ring that someone else has mapped. Reader thread only.
class Ring {
 public:
  // The size of `data` is a power of two.
  Ring(perf_event_mmap_page* control, Bytes data, RingKind kind)
      : control_(control), data_(data), kind_(kind), tail_(control->data_tail), released_(tail_) {}

  size_t size() const { return data_.size(); }
  RingKind kind() const { return kind_; }
  // Positions only grow. Records lie from the tail to the head.
  uint64_t tail() const { return tail_; }
  uint64_t Head() const { return __atomic_load_n(&control_->data_head, __ATOMIC_ACQUIRE); }

  // These are about the record at the tail.
  perf_event_header NextHeader() const { return At<perf_event_header>(0); }
  bool NextIsWellFormed(uint64_t head) const {
    const size_t bytes = NextHeader().size;
    return bytes >= kSmallestRecord && bytes % 8 == 0 && bytes <= head - tail_;
  }
  uint64_t NextTime() const { return At<uint64_t>(TaskOffset(NextHeader()) + 8); }
  // One that straddles the end is put together in `spare`.
  RingRecord Next(std::vector<std::byte>& spare) const {
    const perf_event_header header = NextHeader();
    const size_t task = TaskOffset(header);
    return {.bytes = Contiguous(header.size, spare),
            .header = header,
            .id = At<uint64_t>(header.type == PERF_RECORD_SAMPLE ? 8 : header.size - 8),
            .pid = At<int32_t>(task),
            .tid = At<int32_t>(task + 4),
            .time = At<uint64_t>(task + 8),
            .kind = kind_};
  }

  // The kernel writes to the control page for every record, so this does so only now and then.
  void Skip(uint64_t bytes) {
    tail_ += bytes;
    // Another CPU wrote the next record. If it is like this one, the size of its stack is at its far end.
    PrefetchLine(data_.data() + ((tail_ + bytes - 8) & (size() - 1)));
    PrefetchLine(data_.data() + ((tail_ + bytes + 8) & (size() - 1)));
    if (tail_ - released_ >= size() / 16) Release();
  }
  // Lets the kernel reuse all that was skipped.
  void Release() {
    if (released_ != tail_) __atomic_store_n(&control_->data_tail, released_ = tail_, __ATOMIC_RELEASE);
  }

 private:
  static constexpr size_t kSmallestRecord = 40;

  // Of pid and tid, which the time follows.
  static size_t TaskOffset(perf_event_header header) {
    return header.type == PERF_RECORD_SAMPLE ? 24 : header.size - 32;
  }

  // Fields are aligned, so none straddles the end.
  template <typename Field>
  Field At(size_t offset) const {
    Field field;
    std::memcpy(&field, data_.data() + ((tail_ + offset) & (size() - 1)), sizeof field);
    return field;
  }

  Bytes Contiguous(size_t bytes, std::vector<std::byte>& spare) const {
    const Bytes to_end = data_.subspan(tail_ & (size() - 1));
    if (bytes <= to_end.size()) return to_end.first(bytes);
    spare.assign(to_end.begin(), to_end.end());
    spare.insert(spare.end(), data_.data(), data_.data() + bytes - to_end.size());
    return spare;
  }

  perf_event_mmap_page* control_;
  Bytes data_;
  RingKind kind_;
  uint64_t tail_;
  uint64_t released_;
};

}  // namespace ptop
