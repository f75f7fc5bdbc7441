#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "base/byte_reader.h"
#include "base/status.h"

namespace ptop {

struct TimedRecord {
  Bytes bytes;
  uint64_t time = 0;
  uint64_t offset = 0;
  uint16_t stream = 0;
};

// Puts records in time order, keeping the order of equal times. perf writes one CPU's ring after another, and
// a sample on one CPU can depend on an mmap logged on another.
// Holds two rounds of records. Where that passes the limit, the older half goes early.
class TimeOrder {
 public:
  // `borrowed` says which way the record was added.
  using Release = std::function<Status(const TimedRecord& record, bool borrowed)>;

  TimeOrder(size_t limit_bytes, Release release) : limit_bytes_(limit_bytes), release_(std::move(release)) {}

  // The record's bytes are in `copy`, or without that outlive this object.
  Status Add(const TimedRecord& record, std::unique_ptr<std::byte[]> copy = nullptr);
  // Every ring has been read once more.
  Status EndRound();
  Status Finish() { return ReleaseUpTo(UINT64_MAX); }

  // Whether a record of this time is too late because the limit let newer ones go.
  bool Missed(uint64_t time) const { return time < forced_time_; }

 private:
  struct Entry {
    uint64_t time;
    uint64_t offset;
    const std::byte* data;
    std::unique_ptr<std::byte[]> copy;
    uint16_t size;
    uint16_t stream;

    size_t cost() const { return sizeof(Entry) + (copy ? size : 0); }
  };

  void Sort();
  Status ReleaseUpTo(uint64_t time, size_t keep_bytes = 0);

  size_t limit_bytes_;
  Release release_;
  std::vector<Entry> entries_;
  size_t sorted_ = 0;
  size_t held_bytes_ = 0;
  uint64_t latest_time_ = 0;
  uint64_t previous_round_time_ = 0;
  uint64_t released_time_ = 0;
  uint64_t forced_time_ = 0;
};

}  // namespace ptop
