#include "collector/file/time_order.h"

#include <algorithm>
#include <utility>

#include "collector/file/file_limits.h"

namespace ptop {

Status TimeOrder::Add(const TimedRecord& record, std::unique_ptr<std::byte[]> copy) {
  entries_.push_back({record.time, record.offset, record.bytes.data(), std::move(copy),
                      static_cast<uint16_t>(record.bytes.size()), record.stream});
  held_bytes_ += entries_.back().cost();
  latest_time_ = std::max(latest_time_, record.time);
  if (held_bytes_ <= limit_bytes_) return OkStatus();
  RETURN_IF_ERROR(ReleaseUpTo(UINT64_MAX, limit_bytes_ / 2));
  forced_time_ = released_time_;
  return OkStatus();
}

Status TimeOrder::EndRound() {
  limit_bytes_ = std::max(limit_bytes_, kMaxQueueBytes);
  // perf reads the rings one after another, so the next round may still bring records older than some of this
  // round's. Only records up to the previous round's end are safe to release.
  return ReleaseUpTo(std::exchange(previous_round_time_, latest_time_));
}

void TimeOrder::Sort() {
  const auto earlier = [](const Entry& a, const Entry& b) { return a.time < b.time; };
  const auto fresh = entries_.begin() + sorted_;
  if (!std::is_sorted(fresh, entries_.end(), earlier)) std::stable_sort(fresh, entries_.end(), earlier);
  std::inplace_merge(entries_.begin(), fresh, entries_.end(), earlier);
}

Status TimeOrder::ReleaseUpTo(uint64_t time, size_t keep_bytes) {
  Sort();
  Status status;
  auto entry = entries_.begin();
  for (; entry != entries_.end() && entry->time <= time && held_bytes_ > keep_bytes && status.ok(); ++entry) {
    held_bytes_ -= entry->cost();
    released_time_ = std::max(released_time_, entry->time);
    status = release_({{entry->data, entry->size}, entry->time, entry->offset, entry->stream}, !entry->copy);
  }
  entries_.erase(entries_.begin(), entry);
  sorted_ = entries_.size();
  return status;
}

}  // namespace ptop
