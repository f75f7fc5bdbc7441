#include "formats/html/page_stacks.h"

#include <algorithm>
#include <utility>

#include "base/safe_text.h"
#include "hists/query/blocking_call.h"

namespace ptop {

PagePath PagePaths::Of(ContextId context, std::span<const FrameId> frames) {
  constexpr uint32_t kUnnumbered = UINT32_MAX;
  PagePath path{&by_frame_, frames};
  if (shape_.command != nullptr) {
    const auto [command, is_new] = commands_.try_emplace(names_[context].*shape_.command);
    if (is_new) command->second = functions_.Add(SafeText(names_[command->first]), "", PageKind::kProcess);
    path.command = command->second;
  }
  const bool is_blocked = names_[context].wait.state == ThreadState::kBlocked;
  while (path.lift + 1 < frames.size() && names_.FunctionOf(frames[path.lift]).inlined) ++path.lift;
  if (is_blocked && shape_.lifts_blocked)
    path.lift = std::max<size_t>(path.lift, BlockingFrame(names_, frames));
  if (is_blocked && shape_.marks_blocked) {
    if (!blocked_) blocked_ = functions_.Add("[blocked]", "", PageKind::kWait);
    path.state = blocked_;
    ++path.lift;
  }
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    if (IndexOf(*frame) >= by_frame_.size()) by_frame_.resize(IndexOf(*frame) + 1, kUnnumbered);
    uint32_t& number = by_frame_[IndexOf(*frame)];
    if (number != kUnnumbered) continue;
    const auto [function, is_new] = by_function_.try_emplace(names_[*frame].function);
    if (is_new) function->second = functions_.Add(names_, *frame);
    number = function->second;
  }
  return path;
}

std::vector<PageFunctionSums> SumByFunction(std::span<const PageStack> stacks) {
  std::vector<PageFunctionSums> sums;
  std::vector<const PageStack*> last_seen_in;
  for (const PageStack& stack : stacks) {
    for (size_t depth = 0; depth < stack.path.size(); ++depth) {
      const uint32_t function = stack.path[depth];
      if (function >= sums.size()) {
        sums.resize(function + 1);
        last_seen_in.resize(function + 1);
      }
      if (std::exchange(last_seen_in[function], &stack) != &stack)
        AddPageFigures(stack.figures, sums[function].total);
    }
    if (stack.path.size() > 0) AddPageFigures(stack.figures, sums[stack.path.self()].self);
  }
  return sums;
}

PageFigures SumOfAll(std::span<const PageStack> stacks) {
  PageFigures sum{};
  for (const PageStack& stack : stacks) AddPageFigures(stack.figures, sum);
  return sum;
}

}  // namespace ptop
