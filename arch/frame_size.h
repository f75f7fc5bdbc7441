#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "arch/architecture.h"
#include "arch/frame_rule.h"

namespace ptop {

// A frame is set up within this much of a function's code.
inline constexpr size_t kFrameSetUpBytes = 96;

// How far the stack pointer is below the frame pointer once a function has set up its frame. It may move
// further down later, for alloca or for arguments. `code` starts the function, and `rule` is its unwind rule,
// if it has one. Nothing if the code is not seen to set a frame pointer, and on ARM.
std::optional<uint64_t> BytesBelowFramePointer(const Architecture& architecture, std::string_view code,
                                               const FrameRule* rule);

}  // namespace ptop
