#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <vector>

#include "collector/runtimes/copied_lists.h"
#include "collector/runtimes/process_memory.h"

namespace ptop {

// The lists of one process's blocked threads, read from outside. They stand still while a thread waits, so
// these are exact. Each thread's last is kept, as the end of a wait is counted when the thread has moved on.
class BlockedCopies {
 public:
  // For the wait that followed the thread's `turn` on a CPU. Null if that ended before it was first asked
  // for. Valid until the next call.
  const CopiedLists* Of(int tid, uint64_t turn, ProcessMemory& memory, const CopyPlan& plan,
                        uint64_t thread_pointer);

 private:
  struct Copy {
    uint64_t turn = 0;
    std::vector<CopiedNode> nodes;
    CopiedLists lists;
  };

  absl::flat_hash_map<int, Copy> by_tid_;
  size_t bytes_ = 0;
};

}  // namespace ptop
