#include "collector/rings/ring_merger.h"

#include <algorithm>
#include <functional>

namespace ptop {

// Reads every ring's head twice. A record's causes, such as the mmap before a sample, were written before it.
// So the causes of all records that the first pass saw are within the second pass, and those records can be
// released without waiting.
size_t RingMerger::LookAtHeads() {
  for (Cursor& cursor : cursors_) cursor.due = cursor.ring.Head();
  size_t rings_due = 0;
  heap_.clear();
  for (uint32_t index = 0; index < cursors_.size(); ++index) {
    Cursor& cursor = cursors_[index];
    cursor.visible = cursor.ring.Head();
    if (!HasRecord(cursor)) continue;
    rings_due += cursor.ring.tail() < cursor.due;
    heap_.emplace_back(cursor.ring.NextTime(), index);
  }
  std::make_heap(heap_.begin(), heap_.end(), std::greater());
  return rings_due;
}

bool RingMerger::HasRecord(Cursor& cursor) {
  if (cursor.ring.tail() >= cursor.visible) return false;
  if (cursor.ring.NextIsWellFormed(cursor.visible)) return true;
  cursor.ring.Skip(cursor.visible - cursor.ring.tail());
  return false;
}

bool RingMerger::Drain(absl::FunctionRef<bool(const RingRecord&)> visit) {
  size_t rings_due = LookAtHeads();
  for (const Cursor& cursor : cursors_) {
    const bool crowded = cursor.visible - cursor.ring.tail() > cursor.ring.size() / 8 * 5;
    crowded_ |= crowded && cursor.ring.kind() == RingKind::kSamples;
  }
  while (rings_due > 0) {
    std::pop_heap(heap_.begin(), heap_.end(), std::greater());
    const uint32_t index = heap_.back().second;
    Cursor& cursor = cursors_[index];
    RingRecord record = cursor.ring.Next(spare_);
    record.ring = index;
    if (!visit(record)) break;
    const bool was_due = cursor.ring.tail() < cursor.due;
    cursor.ring.Skip(record.header.size);
    if (HasRecord(cursor)) {
      heap_.back().first = cursor.ring.NextTime();
      std::push_heap(heap_.begin(), heap_.end(), std::greater());
    } else {
      heap_.pop_back();
    }
    rings_due -= was_due && cursor.ring.tail() >= cursor.due;
  }
  for (Cursor& cursor : cursors_) cursor.ring.Release();
  return rings_due == 0;
}

}  // namespace ptop
