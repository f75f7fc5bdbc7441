#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstddef>
#include <optional>
#include <span>
#include <utility>

#include "collector/unwind/stack_walk.h"
#include "hists/names/names.h"

namespace ptop {

// A precise event's address is the hardware's record of one instruction. Its stack is taken by an interrupt
// that comes some calls or returns later. That distance is the skid. Resolver thread only.

// For a precise event the kernel puts the precise address into the user registers. The other registers are
// from that moment or from the later interrupt, depending on the CPU and the kernel, and no field says which.
// So the first samples are unwound both ways, to see which reaches the root.
class RegisterMoment {
 public:
  // Sets the program counter to the one that goes with the other registers. The state has a kernel chain.
  void Align(WalkedCode& code, UserState& state);

 private:
  int lead_of_interrupt_ = 0;
  int trials_ = 0;
};

// Finds the callers of a precise address in the interrupt's stack. Holds a bounded set of pairs of functions.
class SkidCallers {
 public:
  struct Place {
    size_t depth = 0;      // The frames before this one were entered during the skid.
    bool is_leaf = false;  // It is the leaf's own function. If not, that has returned, and this called it.
  };

  // `stack` is innermost first. Nothing if no frame near its top is known to call the leaf.
  std::optional<Place> Find(FrameId leaf, std::span<const FrameId> stack, const Names& names);
  void ForgetNames() { calls_.clear(); }

 private:
  // Caller and callee, as stacks have shown them.
  absl::flat_hash_set<std::pair<FunctionId, FunctionId>> calls_;
};

}  // namespace ptop
