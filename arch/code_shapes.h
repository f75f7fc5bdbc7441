#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "arch/architecture.h"
#include "arch/frame_rule.h"

namespace ptop {

// What a few bytes of machine code prove about a frame that has no unwind data.

// The longest call instruction, and the longest signal trampoline.
inline constexpr size_t kCallBytes = 8;
inline constexpr size_t kTrampolineBytes = 9;

struct CallShape {
  bool is_call = false;
  std::optional<int64_t> target;  // Of a direct call, from the return address.
};
// `code` ends at a supposed return address.
CallShape CallEnding(Arch arch, std::string_view code);

// Where a function goes that is nothing but a jump, from the function's end. None is longer than this.
inline constexpr size_t kSoleJumpBytes = 12;
std::optional<int64_t> SoleJumpDistance(Arch arch, std::string_view function);

enum class LeafShape : uint8_t {
  kFramed,          // The frame pointer has been set up, or nothing is known.
  kMaybeFrameless,  // No set-up precedes this point.
  kFrameless,       // The return address is where the call left it.
  kFramePushed,     // It is one word further up.
};
// `before` runs from the function's start to the instruction that `after` starts with.
LeafShape LeafShapeOf(Arch arch, std::string_view before, std::string_view after);
// The rule for any shape but kFramed.
FrameRule FramelessRule(const Architecture& architecture, LeafShape shape);

// The length of the instruction that `function` opens with, if that moves the stack pointer. Else zero.
inline constexpr size_t kOpeningBytes = 12;
size_t OpeningStackMoveLength(Arch arch, std::string_view function);

// Where the kernel's signal frame has the interrupted stack pointer, from the trampoline's own.
std::optional<uint64_t> SavedStackPointerOffset(Arch arch);
// The rule for the kernel's signal frame, if `code` starts with the call of rt_sigreturn.
std::optional<FrameRule> SignalReturnRule(Arch arch, std::string_view code);

}  // namespace ptop
