#include "collector/resolve/skid.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

namespace ptop {
namespace {

constexpr int kDecisiveLead = 16;
constexpr int kMostMomentTrials = 2000;
// How many calls deep an interrupt's skid is taken to go.
constexpr size_t kSkidDepth = 4;
constexpr size_t kMostKnownCalls = 100'000;

bool ReachesRoot(WalkedCode& code, const UserState& state) {
  std::vector<FrameId> frames;
  std::vector<const FrameRule*> rules;
  return StackWalk(code, state, UnwinderChoice::kRuleCache, frames, rules).Run() == CutReason::kNotCut;
}

}  // namespace

void RegisterMoment::Align(WalkedCode& code, UserState& state) {
  UserState late = state;
  late.registers.Set(state.architecture.program_counter, state.kernel_chain.front());
  if (std::abs(lead_of_interrupt_) < kDecisiveLead && trials_ < kMostMomentTrials) {
    ++trials_;
    lead_of_interrupt_ += ReachesRoot(code, late) - ReachesRoot(code, state);
  }
  if (lead_of_interrupt_ >= 0) state.registers = late.registers;
}

std::optional<SkidCallers::Place> SkidCallers::Find(FrameId leaf, std::span<const FrameId> stack,
                                                    const Names& names) {
  const auto function_at = [&](size_t depth) { return names[stack[depth]].function; };
  const size_t reach = std::min(stack.size(), kSkidDepth + 1);
  if (calls_.size() >= kMostKnownCalls) calls_.clear();
  for (size_t depth = 1; depth < reach; ++depth) calls_.emplace(function_at(depth), function_at(depth - 1));
  const FunctionId function = names[leaf].function;
  for (size_t depth = 0; depth < reach; ++depth) {
    if (function_at(depth) == function) return Place{depth, true};
  }
  for (size_t depth = 0; depth < reach; ++depth) {
    if (calls_.contains({function_at(depth), function})) return Place{depth, false};
  }
  return std::nullopt;
}

}  // namespace ptop
