#include "collector/runtimes/frame_list/frame_list_runtime.h"

#include <algorithm>

namespace ptop {
namespace {

// A process that makes code without end must not grow its cache between two rounds of housekeeping.
constexpr size_t kMostListedFunctionBytes = size_t{16} << 20;

bool IsEntry(const ListedFrame& frame) { return frame.is_entry; }

}  // namespace

Status FrameListRuntime::FindSlot(const std::function<bool(uint64_t)>& is_state) {
  const std::optional<uint64_t> anchor = host_.PthreadAnchor(/*of_first_thread=*/true);
  // With glibc too there is none for a moment after a fork.
  if (anchor == 0U && ++tries_without_anchor_ > 20)
    return Failure("ptop finds its threads only if its C library is glibc");
  if (anchor > 0U) slot_ = FindThreadSlot(host_, *anchor, is_state);
  return {};
}

void FrameListRuntime::Follow(const CopyPlan& plan) {
  plan_ = plan;
  host_.CopyAtEachSample(plan);
}

void FrameListRuntime::FindLoops(RuntimeStack& stack) {
  const std::span<const WalkedFrame> native = stack.frames();
  loops_.clear();
  first_own_ = native.size();
  leaf_is_compiled_ = false;
  for (size_t frame = 0; frame < native.size(); ++frame) {
    const uint64_t address = native[frame].LookupAddress();
    if (native[frame].generated || code_.all.Contains(address)) {
      stack.MarkOwn(frame);
      first_own_ = std::min(first_own_, frame);
    }
    const auto holds = [address](ProcessRange loop) { return loop.Contains(address); };
    if (native[frame].generated ? !IsCompiledProgram(native[frame])
                                : std::none_of(code_.loops.begin(), code_.loops.end(), holds))
      continue;
    leaf_is_compiled_ |= native[frame].generated && loops_.empty();
    if (!loops_.empty() && frame - loops_.back() <= code_.longest_restart) loops_.pop_back();
    loops_.push_back(frame);
  }
}

const CopiedLists* FrameListRuntime::CopyLate() {
  if (host_.copies_at_each_sample()) return nullptr;
  uint64_t thread_pointer = 0;
  if (slot_) {
    const uint64_t anchor = host_.PthreadAnchor(/*of_first_thread=*/false).value_or(0);
    if (anchor == 0) return nullptr;
    thread_pointer = anchor + slot_->pointer_past_anchor;
  }
  const CopiedLists* const copied = host_.CopyNow(plan_, thread_pointer);
  if (copied == nullptr) return nullptr;
  const bool is_torn = !copied->lists[kFrameList].ended &&
                       copied->lists[0].nodes.size() + copied->lists[kFrameList].nodes.size() < kCopiedNodes;
  return is_torn ? nullptr : copied;
}

std::span<const ListedFrame> FrameListRuntime::MatchEntries(RuntimeStack& stack, bool both_are_whole,
                                                            bool is_late) {
  const size_t entries = std::count_if(frames_.begin(), frames_.end(), IsEntry);
  const size_t beyond = stack.frames().size();
  places_ = loops_;
  if (!both_are_whole) {
    places_.resize(entries + 1, beyond);
    return frames_;
  }
  if (entries == loops_.size()) return frames_;
  if (is_late) {
    // The thread had moved on, so the native frames below may not be these functions' callees.
    places_ = {loops_.back()};
    for (size_t frame = 0; entries != 0 && frame < loops_.back(); ++frame) stack.Drop(frame);
    return frames_;
  }
  // The innermost entry is being made or has just returned, so its caller is still the one that runs.
  if (entries == loops_.size() + 1 && frames_.front().is_entry) return std::span(frames_).subspan(1);
  if (entries < 2 || loops_.empty()) {
    if (!loops_.empty()) places_ = {loops_.back()};
    return frames_;
  }
  // There is no telling which native frames lie between which of the program's.
  for (size_t frame = loops_.front() + 1; frame < loops_.back(); ++frame) stack.Drop(frame);
  places_.assign(entries - 1, loops_.front());
  places_.push_back(loops_.back());
  return frames_;
}

void FrameListRuntime::Expand(RuntimeStack& stack) {
  FindLoops(stack);
  const CopiedLists* copied = stack.copied();
  const bool is_late = copied == nullptr;
  if (is_late && loops_.empty() && stack.is_whole()) return;
  if (is_late) copied = CopyLate();
  if (copied == nullptr) {
    if (!loops_.empty()) stack.PlaceUnknown(loops_.back());
    return;
  }
  if (cached_bytes() > kMostListedFunctionBytes) ForgetCaches();
  frames_.clear();
  NameFrames(*copied, stack, frames_);
  if (frames_.empty()) return;
  // Compiled code notes its place only when it makes a call.
  if (leaf_is_compiled_) frames_.front().line = 0;

  const bool list_ended = copied->lists[kFrameList].ended;
  const bool is_at_start =
      !stack.is_whole() && list_ended && !loops_.empty() && IsAtStart(*copied, stack.frames().back());
  if (is_at_start) stack.MarkWhole();
  size_t entry = 0;
  for (const ListedFrame& frame :
       MatchEntries(stack, list_ended && (stack.is_whole() || is_at_start), is_late)) {
    const size_t place = places_.empty() ? first_own_ : places_[std::min(entry, places_.size() - 1)];
    if (frame.function != nullptr) {
      stack.Place(place, *frame.function, frame.line);
    } else if (!frame.is_hidden) {
      stack.PlaceUnknown(place);
    }
    entry += frame.is_entry ? 1 : 0;
  }
  if (!list_ended) stack.MarkCut();
}

}  // namespace ptop
