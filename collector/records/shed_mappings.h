#pragma once

#include <cstdint>
#include <vector>

#include "base/addresses.h"

namespace ptop {

// Stands for records of one process's mappings that came too fast to be followed.
struct ShedMappings {
  static constexpr size_t kMostRanges = 4;
  struct Range {
    RuntimeAddress start;
    RuntimeAddress end;
    bool anonymous = true;  // All that was mapped in it.
  };

  int pid = 0;
  uint64_t count = 0;
  std::vector<Range> ranges;  // They cover every one.
};

}  // namespace ptop
