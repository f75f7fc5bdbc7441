#pragma once

#include <absl/container/node_hash_map.h>

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "collector/runtimes/v8/heap.h"

namespace ptop::v8 {

// A source file, or the text of an `eval`.
struct Script {
  // V8 counts positions in UTF-16 units. Zero if the source could not be read that far.
  uint32_t LineAt(int64_t position) const;

  std::string file;
  int32_t id = 0;
  int32_t line_offset = 0;
  uint32_t units_read = 0;
  std::vector<uint32_t> line_ends;
};

class Scripts {
 public:
  explicit Scripts(Heap& heap) : heap_(heap) {}

  // Null if it is no script.
  const Script* At(Tagged script);
  size_t bytes() const { return bytes_; }

 private:
  Heap& heap_;
  absl::node_hash_map<std::tuple<Tagged, Tagged, Tagged>, Script> scripts_;  // By address, id and name.
  size_t bytes_ = 0;
};

}  // namespace ptop::v8
