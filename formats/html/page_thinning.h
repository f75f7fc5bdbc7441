#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "formats/html/page_stacks.h"

namespace ptop {

// What ranks frames: a share of the profile plus a share of the baseline.
double PageShareOf(const PageFigures& figures, const PageFigures& whole);

// Chooses the `heavy_frames` heaviest frames of the stacks' tree, or fewer where weights tie, and gives how
// many of them each stack has. Empty if the whole tree has no more than `most_frames`. Both count the root.
// The tree is never built, so memory follows the number of stacks and not their depth.
std::vector<uint32_t> HeavyDepths(std::span<const PageStack> stacks, size_t most_frames, size_t heavy_frames);

}  // namespace ptop
