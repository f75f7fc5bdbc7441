// The steps of StackWalk that lead from one stack to another.
#include "collector/unwind/stack_walk.h"

namespace ptop {

// After the step out of a signal frame, which was at `sp`.
void StackWalk::NoteSignalFrame(uint64_t sp) {
  // With room for the largest sets of vector registers.
  constexpr uint64_t kLargestFrameOnOwnStack = 32 << 10;
  if (!stack_switch_ && cursor_.sp - sp > kLargestFrameOnOwnStack)
    stack_switch_ = {StackSwitch::Kind::kSignal, sp};
}

// Go changes only the stack pointer, so the frame pointer still leads to the stack that was left.
StackWalk::Outcome StackWalk::StepAcrossGoSwitch(const Site& site) {
  constexpr uint64_t kWord = 8;
  if (interrupted_ || architecture_.word_size != kWord || cursor_.fp == 0) return Outcome::kUnknown;
  const bool calls_c = site.go_switch == GoSwitch::kCallsC;
  if (!stack_switch_)
    stack_switch_ = {calls_c ? StackSwitch::Kind::kGoCallsC : StackSwitch::Kind::kCCallsGo, cursor_.sp};
  const StackDump& other = state_.dump.PartWith(cursor_.fp + kWord);
  if (!other.HasWord(cursor_.fp) || !other.HasWord(cursor_.fp + kWord)) return Outcome::kDumpEnded;

  // Before Go 1.21 the function that calls C has no frame record on x86-64, so the record is its caller's.
  // Its own return address is then where the copy of the goroutine's stack starts.
  if (calls_c && architecture_.arch == Arch::kX86_64) {
    const uint64_t first = other.WordAt(other.start);
    const std::optional<int64_t> target = code_.CallBefore(first).value_or(CallShape()).target;
    if (target && first + *target == code_.FunctionStart(LookupAddress())) {
      MoveByFrameLayout({first, other.start + kWord, cursor_.fp}, /*sp_is_exact=*/true);
      return Outcome::kStepped;
    }
  }
  const FrameCursor caller{other.WordAt(cursor_.fp + kWord), cursor_.fp + 2 * kWord,
                           other.WordAt(cursor_.fp)};
  if (!FollowsCall(caller.pc & return_address_mask_)) return Outcome::kRefuted;
  MoveByFrameLayout(caller, architecture_.link_register == kNoRegister);
  return Outcome::kStepped;
}

}  // namespace ptop
