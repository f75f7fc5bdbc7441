#include "collector/unwind/frame_pointer_search.h"

#include <algorithm>
#include <optional>

#include "arch/frame_size.h"

namespace ptop {

uint64_t FindFramePointer(const Architecture& architecture, WalkedCode& code, const StackDump& dump,
                          uint64_t address, uint64_t sp) {
  const Site* const found = code.SiteAt(address);
  if (found == nullptr || found->is_generated || architecture.arch == Arch::kArm) return 0;
  const Site site = *found;
  const uint64_t start = code.FunctionStart(address);
  const std::optional<uint64_t> below = BytesBelowFramePointer(
      architecture, code.CodeAt(start, std::min<uint64_t>(address - start, kFrameSetUpBytes)), site.rule);
  if (!below && site.rule == nullptr && !site.keeps_frame_pointer) return 0;

  const uint64_t word = architecture.word_size;
  const uint64_t mask = architecture.arch == Arch::kAarch64 ? code.CodeAddressMask() : UINT64_MAX;
  const uint64_t lowest = sp + below.value_or(0);
  for (uint64_t record = lowest; dump.HasWord(record + word); record += word) {
    const uint64_t return_address = dump.WordAt(record + word) & mask;
    if (code.SiteAt(return_address - 1) == nullptr) continue;
    const bool is_expected = below && record == lowest;
    // Generated code cannot be read, so nothing there speaks against a call.
    const CallShape call = code.CallBefore(return_address).value_or(CallShape{.is_call = is_expected});
    if (!call.is_call) continue;
    // Any call may be the real one, through a pointer, a stub or a tail call, so going on could skip callers.
    return is_expected || (call.target && return_address + *call.target == start) ? record : 0;
  }
  return 0;
}

std::optional<FrameCursor> FrameBeyondLostCaller(const Architecture& architecture, WalkedCode& code,
                                                 const StackDump& dump, const FrameRule& leaf, uint64_t sp) {
  const auto is_unsaved_link = [&](const RegisterRule& saved) {
    return saved.number == leaf.return_address && saved.kind == RegisterRule::Kind::kInRegister;
  };
  if (architecture.arch != Arch::kAarch64 || leaf.cfa_register != architecture.stack_pointer ||
      std::none_of(leaf.registers.begin(), leaf.registers.end(), is_unsaved_link))
    return std::nullopt;
  FrameCursor beyond{.sp = sp, .fp = sp + leaf.cfa_offset};
  if (!FramePointerStep(architecture, dump, beyond) || beyond.fp < beyond.sp || !dump.HasWord(beyond.fp))
    return std::nullopt;
  beyond.pc &= code.CodeAddressMask();
  const bool follows_call =
      code.SiteAt(beyond.pc - 1) != nullptr && code.CallBefore(beyond.pc).value_or(CallShape()).is_call;
  return follows_call ? std::optional(beyond) : std::nullopt;
}

}  // namespace ptop
