// The steps of StackWalk that lead from one stack to another.
#include <string>

#include "collector/unwind/stack_walk.h"

namespace ptop {
namespace {

constexpr uint64_t kGoWord = 8;

}  // namespace

// After the step out of a signal frame, which was at `sp`.
void StackWalk::NoteSignalFrame(uint64_t sp) {
  // With room for the largest sets of vector registers.
  constexpr uint64_t kLargestFrameOnOwnStack = 32 << 10;
  const std::optional<uint64_t> offset = SavedStackPointerOffset(architecture_.arch);
  if (!stack_switch_ && offset && cursor_.sp - sp > kLargestFrameOnOwnStack)
    stack_switch_ = {StackSwitch::Kind::kSignal, sp + *offset};
}

// Where the function that calls C keeps the goroutine meanwhile. On x86-64 that differs between versions, but
// it is always what `mov OFFSET(%rsp), %rdi` fetches first when C returns.
uint64_t StackWalk::SavedGoroutineSlot() {
  const std::string code = code_.CodeAt(cursor_.pc, 5);
  const bool says = code.size() == 5 && code.starts_with("\x48\x8b\x7c\x24");
  return cursor_.sp + (says ? static_cast<uint8_t>(code.back()) : 0);
}

// Before Go 1.21 the function that calls C has no frame record on x86-64, so the record is its caller's. Its
// own return address is the one below that whose frame has the record in just that place.
bool StackWalk::StepToOwnerOfFrameRecord(const StackDump& dump) {
  constexpr uint64_t kLargestFrame = 256;
  for (uint64_t slot = cursor_.fp - kGoWord; cursor_.fp - slot < kLargestFrame && dump.HasWord(slot);
       slot -= kGoWord) {
    const FrameCursor caller{dump.WordAt(slot), slot + kGoWord, cursor_.fp};
    const Site* const site = code_.SiteAt(caller.pc - 1);
    if (site == nullptr || site->compact.kind != CompactRule::Kind::kFromSp ||
        site->compact.ReturnSlot(caller) != cursor_.fp + kGoWord)
      continue;
    const std::optional<int64_t> target = code_.CallBefore(caller.pc).value_or(CallShape()).target;
    if (!target || caller.pc + *target != code_.FunctionStart(LookupAddress())) continue;
    MoveByFrameLayout(caller, /*sp_is_exact=*/true);
    return true;
  }
  return false;
}

// Go changes only the stack pointer, so the frame pointer still leads to the stack that was left.
StackWalk::Outcome StackWalk::StepAcrossGoSwitch(const Site& site) {
  if (interrupted_ || architecture_.word_size != kGoWord || cursor_.fp == 0) return Outcome::kUnknown;
  const bool calls_c = site.go_switch == GoSwitch::kCallsC;
  const StackDump& other = state_.dump.PartWith(cursor_.fp + kGoWord);
  const bool is_copied = other.HasWord(cursor_.fp) && other.HasWord(cursor_.fp + kGoWord);
  if (!stack_switch_) {
    stack_switch_ = {calls_c ? StackSwitch::Kind::kGoCallsC : StackSwitch::Kind::kCCallsGo,
                     calls_c && !is_copied ? SavedGoroutineSlot() : cursor_.sp};
  }
  if (!is_copied) return Outcome::kDumpEnded;

  if (calls_c && architecture_.arch == Arch::kX86_64 && StepToOwnerOfFrameRecord(other))
    return Outcome::kStepped;
  const FrameCursor caller{other.WordAt(cursor_.fp + kGoWord), cursor_.fp + 2 * kGoWord,
                           other.WordAt(cursor_.fp)};
  if (!FollowsCall(caller.pc & return_address_mask_)) return Outcome::kRefuted;
  MoveByFrameLayout(caller, architecture_.link_register == kNoRegister);
  return Outcome::kStepped;
}

}  // namespace ptop
