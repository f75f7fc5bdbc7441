#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/addresses.h"

namespace ptop {

inline constexpr uint32_t kNoRange = UINT32_MAX;

// Address ranges that may lie inside one another: add them all, sort once, then ask. An Entry has `start`,
// `size` and `enclosing`, which becomes the last earlier entry that reaches past its start.
template <typename Entry>
class NestedRanges {
 public:
  void ReserveMore(size_t count) { entries_.reserve(entries_.size() + count); }

  // Of those with the same start, the one added last counts as the innermost.
  void Add(Entry entry) {
    entry.enclosing = static_cast<uint32_t>(entries_.size());
    entries_.push_back(entry);
  }

  void Sort() {
    std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
      return a.start != b.start ? a.start < b.start : a.enclosing < b.enclosing;
    });
    if (entries_.size() < entries_.capacity() / 2) entries_.shrink_to_fit();
    for (uint32_t index = 0; index < entries_.size(); ++index)
      entries_[index].enclosing = Outwards(index - 1, entries_[index].start);
  }

  uint32_t LastAtOrBefore(ElfAddress address) const {
    const auto after = std::partition_point(entries_.begin(), entries_.end(),
                                            [&](const Entry& entry) { return entry.start <= address.value; });
    return static_cast<uint32_t>(after - entries_.begin()) - 1;
  }
  uint32_t Innermost(ElfAddress address) const { return Outwards(LastAtOrBefore(address), address.value); }

  const Entry& operator[](uint32_t index) const { return entries_[index]; }
  size_t size() const { return entries_.size(); }
  size_t memory_bytes() const { return entries_.capacity() * sizeof(Entry); }

 private:
  uint32_t Outwards(uint32_t index, uint64_t address) const {
    while (index != kNoRange && address - entries_[index].start >= entries_[index].size)
      index = entries_[index].enclosing;
    return index;
  }

  std::vector<Entry> entries_;
};

}  // namespace ptop
