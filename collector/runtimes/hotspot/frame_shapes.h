#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "arch/architecture.h"
#include "collector/runtimes/process_memory.h"

// What differs between instruction sets in HotSpot's frames.
namespace ptop::hotspot {

// How much of its frame a compiled method has on the stack. In a whole one, the last two words are the
// caller's frame pointer and the return address.
struct FrameShape {
  bool operator==(const FrameShape&) const = default;

  uint64_t bytes = 0;  // From the stack pointer to the caller's.
  // Otherwise the frame pointer is still in its register, as is the return address where there is one for it.
  bool has_saved = true;
};

struct FrameConventions {
  bool FollowsCall(ProcessMemory& memory, uint64_t pc) const {
    return ends_in_call(memory.Text(pc - kCallBytes, kCallBytes, kCallBytes).value_or(""));
  }

  // Enough code for the functions below.
  static constexpr size_t kPrologueBytes = 48, kEpilogueBytes = 40, kCallBytes = 8;

  // After the instructions that a method has run from its entry. Nothing if they did not leave the frame
  // short of `frame_bytes`, or are not a prologue's.
  std::optional<FrameShape> (*after_prologue)(std::string_view executed, uint64_t frame_bytes);
  // Nothing unless these instructions return, and the frame is already partly gone.
  std::optional<FrameShape> (*before_epilogue)(std::string_view ahead);
  bool (*ends_in_call)(std::string_view code);

  FrameShape frameless;
  uint8_t link_register;
  uint64_t code_address_mask;

  // Below an interpreted frame's frame pointer.
  uint64_t bytecode_pointer_offset, fixed_frame_bytes;
  uint8_t bytecode_pointer_register;
  // While the interpreter or an adapter is between two frames, these may hold the return address, and these
  // the caller's stack pointer.
  std::span<const uint8_t> return_address_registers, caller_sp_registers;
};

const FrameConventions& ConventionsOf(Arch arch);

}  // namespace ptop::hotspot
