#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ptop {

// Why a stack stops short of its thread's root. Saved profiles hold these numbers: add at the end.
enum class CutReason : uint8_t {
  kNotCut,
  kDumpEnded,
  kNoUnwindData,
  kRuleFailed,
  kNotCode,
  kChainEnded,
  kMaxStack,
  kOverload,
  kSkid,
  kStackHole,
  kOtherStack,
  kTooDeep
};

struct CutReasonWords {
  std::string_view name;  // In JSON.
  std::string_view text;
};

// In the order of CutReason. The first also stands for a cut whose reason a saved profile does not give.
inline constexpr auto kCutReasons = std::to_array<CutReasonWords>({
    {"unknown", "the profile does not say why"},
    {"dump_ended", "the copy of the stack ended first"},
    {"no_unwind_data", "the code has no unwind data, and nothing else shows its caller"},
    {"rule_failed", "an unwind rule could not be applied"},
    {"not_code", "an address on the stack is not in any code"},
    {"chain_ended", "the chain of frame pointers ended"},
    {"max_stack", "they are deeper than the limit on frames"},
    {"overload", "ptop shortened them under overload"},
    {"skid", "a precise event's function had returned when the stack was taken"},
    {"stack_hole", "the kernel's copy of the stack ended at a page that is not in memory"},
    {"other_stack", "the callers are on another stack, which was not copied"},
    {"too_deep", "they take more than the 1 MiB that ptop copies"},
});

}  // namespace ptop
