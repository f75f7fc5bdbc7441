// The steps of StackWalk that go by the code's own instructions.
#include "collector/unwind/stack_walk.h"

namespace ptop {

// Whoever makes a fiber's stack gives its first frame a return address that no call has left: null, or that
// of the code that ends the fiber. `caller` is where a step that can be trusted has led.
bool StackWalk::IsStartOfFiber(const FrameCursor& caller) {
  constexpr uint64_t kAlignmentAtCall = 16;
  const uint64_t return_address = caller.pc & return_address_mask_;
  if (return_address == 0 ? caller.sp % kAlignmentAtCall != 0 : !code_.LooksPlanted(return_address))
    return false;
  fiber_top_ = caller.sp;
  return true;
}

// The step is taken only if it lands after a call that could have got to this frame.
StackWalk::Outcome StackWalk::StepByDerivedRule() {
  derived_return_address_.reset();
  const std::optional<DerivedRule> derived = code_.DerivedRuleAt(cursor_.pc, interrupted_);
  if (!derived) return Outcome::kUnknown;
  // A frame pointer in such code is some caller's, or is left from before the fiber was made.
  const Outcome no_caller = derived->looks_like_root                      ? Outcome::kRoot
                            : derived->is_sure && !derived->never_returns ? Outcome::kRefuted
                                                                          : Outcome::kUnknown;
  if (derived->rule == nullptr) return no_caller;
  if (!MakeSpExact(derived->compact)) return Outcome::kUnknown;
  UpdateRegisters();
  Registers registers = registers_;
  if (!GeneralStep(architecture_, *derived->rule, state_.dump, registers))
    return no_caller != Outcome::kRoot && IsPastDump(*derived->rule) ? Outcome::kDumpEnded : no_caller;

  const FrameCursor caller = FrameCursor::Of(architecture_, registers);
  const uint64_t return_address = caller.pc & return_address_mask_;
  derived_return_address_ = return_address;
  if (!FollowsCall(return_address))
    return derived->is_sure && IsStartOfFiber(caller) ? Outcome::kRoot : no_caller;
  const std::optional<CallShape> call = code_.CallBefore(return_address);
  // A guess needs a call that can be seen.
  if (!call && !derived->is_sure) return no_caller;
  const std::optional<int64_t> target = call.value_or(CallShape()).target;
  const uint64_t entry = return_address + target.value_or(0);
  if (target && entry != code_.FunctionStart(LookupAddress()) && !code_.CouldReach(entry, LookupAddress()))
    return no_caller == Outcome::kRoot ? no_caller : Outcome::kRefuted;
  registers_ = registers;
  cursor_ = caller;
  interrupted_ = false;
  sp_is_exact_ = true;
  return Outcome::kStepped;
}

// For code that has unwind data, which may be wrong.
StackWalk::Outcome StackWalk::StepWarily(const Site& site) {
  // Mistakes are mostly in a leaf, and may concern a saved register rather than the return address.
  if (interrupted_ && StepByDerivedRule() == Outcome::kStepped) return Outcome::kStepped;
  UpdateRegisters();
  const Registers registers = registers_;
  const FrameCursor callee = cursor_;
  const bool interrupted = interrupted_, sp_was_exact = sp_is_exact_;
  const bool stepped = StepByUnwindData(site);
  if (stepped && FollowsCall(cursor_.pc & return_address_mask_)) return Outcome::kStepped;

  const FrameCursor landing = cursor_;
  const uint64_t return_address = landing.pc & return_address_mask_;
  skipped_rules_.clear();
  registers_ = registers;
  cursor_ = callee;
  interrupted_ = interrupted;
  sp_is_exact_ = sp_was_exact;
  if (const Outcome derived = StepByDerivedRule(); derived == Outcome::kStepped || derived == Outcome::kRoot)
    return derived;
  if (!stepped) return IsPastDump(*site.rule) ? Outcome::kDumpEnded : Outcome::kRefuted;
  if (derived_return_address_.value_or(return_address) == return_address && IsStartOfFiber(landing))
    return Outcome::kRoot;
  if (code_.SiteAt(return_address - 1) != nullptr) return Outcome::kRefuted;
  // The walk ends there, and says that it is not code.
  MoveByFrameLayout(landing, /*sp_is_exact=*/true);
  return Outcome::kStepped;
}

}  // namespace ptop
