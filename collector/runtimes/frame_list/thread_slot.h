#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "collector/runtimes/runtime.h"

namespace ptop {

// Where each thread keeps the pointer to its interpreter's state: in a thread-local variable or under a
// pthread key. Either is at one distance from the thread pointer in every thread.
struct ThreadSlot {
  int64_t offset = 0;               // From the thread pointer.
  int64_t pointer_past_anchor = 0;  // The thread pointer less RuntimeHost::PthreadAnchor.
  uint64_t first_state = 0;         // What the first thread had in it.
};

// Searches the first thread, whose anchor is given, for a pointer that `is_state` accepts, as no symbol tells
// the place. Nothing if there is none yet.
std::optional<ThreadSlot> FindThreadSlot(RuntimeHost& host, uint64_t anchor,
                                         const std::function<bool(uint64_t)>& is_state);

}  // namespace ptop
