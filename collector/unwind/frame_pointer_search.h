#pragma once

#include <cstdint>
#include <optional>

#include "collector/unwind/walked_code.h"

namespace ptop {

// /proc gives a blocked thread's stack pointer and program counter, but not its frame pointer. If no callee
// has saved that, this finds it for the frame at `address`, whose stack pointer is `sp`: where the function's
// set-up code puts the frame's record, if a call precedes the return address there. A frame that has grown
// since is trusted only if the nearest record is of a direct call to this function. Zero if neither holds.
uint64_t FindFramePointer(const Architecture& architecture, WalkedCode& code, const StackDump& dump,
                          uint64_t address, uint64_t sp);

// /proc lacks aarch64's link register too, so the caller of a leaf that has not saved it is lost. GCC puts
// that caller's frame record at the bottom of its frame, and this gives the frame that the record returns to,
// with too low a stack pointer. Nothing if the leaf's rule has no need of it, or no record is there.
std::optional<FrameCursor> FrameBeyondLostCaller(const Architecture& architecture, WalkedCode& code,
                                                 const StackDump& dump, const FrameRule& leaf, uint64_t sp);

}  // namespace ptop
