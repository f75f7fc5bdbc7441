#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "collector/runtimes/copy/copy_plan.h"

namespace ptop {

// What a CopyPlan gave for one sample. Every word is the target's, and untrusted.
struct CopiedLists {
  struct List {
    std::span<const CopiedNode> nodes;  // From the head on.
    bool ended = false;                 // At a null pointer, not at the limit or at unreadable memory.
  };

  uint64_t thread_pointer = 0;
  std::array<List, kCopiedLists> lists;
};

}  // namespace ptop
