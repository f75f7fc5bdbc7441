#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "collector/unwind/stack_walk.h"

namespace ptop::cpython {

// Each entry into the interpreter, from C, runs some Python frames. These find the native frame of each
// entry, innermost first. The count of native frames stands for an entry beyond the last of them.

// By an address on the C stack that lies in each entry's frame. False if the frames' places are not known, or
// the addresses are not in order on this stack.
bool PlaceByAnchors(std::span<const WalkedFrame> frames, bool is_whole, std::span<const uint64_t> anchors,
                    std::vector<size_t>& places);

// For versions without such addresses: counts the native frames of the interpreter's loop. The innermost may
// be just starting or ending, with no Python frame, so a whole stack is matched from the root.
void PlaceByCounting(std::span<const size_t> loops, size_t frame_count, bool from_root, size_t entries,
                     std::vector<size_t>& places);

}  // namespace ptop::cpython
