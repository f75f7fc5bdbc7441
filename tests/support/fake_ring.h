#pragma once

#include <linux/perf_event.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <string_view>
#include <vector>

namespace ptop {

// The kernel's end of a ring.
struct FakeRing {
  explicit FakeRing(size_t size) : data(size) {}

  // False if there is no room.
  bool Write(std::string_view record) {
    if (control.data_head + record.size() - control.data_tail > data.size()) return false;
    const size_t start = control.data_head % data.size();
    const size_t before_end = std::min(record.size(), data.size() - start);
    std::memcpy(&data[start], record.data(), before_end);
    std::memcpy(data.data(), record.data() + before_end, record.size() - before_end);
    control.data_head += record.size();
    return true;
  }

  perf_event_mmap_page control{};
  std::vector<std::byte> data;
};

}  // namespace ptop
