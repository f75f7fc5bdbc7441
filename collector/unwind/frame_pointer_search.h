#pragma once

#include <cstdint>

#include "collector/unwind/walked_code.h"

namespace ptop {

// /proc gives a blocked thread's stack pointer and program counter, but not its frame pointer. If no callee
// has saved that, this finds it for the frame at `address`, whose stack pointer is `sp`: where the function's
// set-up code puts the frame's record, if a call precedes the return address there. A frame that has grown
// since is trusted only if the nearest record is of a direct call to this function. Zero if neither holds.
uint64_t FindFramePointer(const Architecture& architecture, WalkedCode& code, const StackDump& dump,
                          uint64_t address, uint64_t sp);

}  // namespace ptop
