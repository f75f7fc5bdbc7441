#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "collector/runtimes/cpython/layouts.h"
#include "collector/runtimes/process_memory.h"

namespace ptop::cpython {

// Finds the way from a thread to its Python state. CPython keeps that under a pthread key, which holds it
// even while the thread is without the GIL, and whose slot is at one offset in every thread's `struct
// pthread`.
class ThreadStates {
 public:
  ThreadStates(ProcessMemory& memory, const Layout& layout, uint64_t runtime_state)
      : memory_(memory), layout_(layout), runtime_state_(runtime_state) {}

  // The slot's offset. Nothing until the interpreter has a thread.
  std::optional<int64_t> FindSlot();
  // How far a thread pointer is past its `struct pthread`, as it is on ARM, given any Python thread's.
  std::optional<int64_t> DistanceToPthread(uint64_t thread_pointer);
  // The `struct pthread` of the thread with this id, or zero if it has no Python state.
  uint64_t PthreadOf(int tid);

 private:
  struct Thread {
    uint64_t state;
    uint64_t pthread;
  };
  std::vector<Thread> List();

  struct Known {
    uint64_t pthread = 0;
    uint32_t asked = 0;
  };

  ProcessMemory& memory_;
  const Layout& layout_;
  const uint64_t runtime_state_;
  absl::flat_hash_map<int, Known> by_tid_;
};

}  // namespace ptop::cpython
