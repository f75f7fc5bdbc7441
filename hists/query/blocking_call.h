#pragma once

#include <cstddef>
#include <span>

#include "hists/names/names.h"

namespace ptop {

// In a stack, leaf first: the place of the first frame that is not the kernel's, or its size.
size_t FirstUserFrame(const Names& names, std::span<const FrameId> frames);
// The same for the first that is neither the kernel's nor the C library's.
size_t FirstProgramFrame(const Names& names, std::span<const FrameId> frames);

// The place of the call in which a thread blocked, as its program made it: `pthread_mutex_lock`, rather than
// the futex call inside that, or the scheduler. A stack that is all the kernel's has it at its leaf.
size_t BlockingFrame(const Names& names, std::span<const FrameId> frames);

}  // namespace ptop
