#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <optional>

#include "hists/stacks/stack_store.h"

namespace ptop {
namespace {

// One pruning. The stacks come heaviest first, and each keeps as much as there is still room for.
class StackPruner {
 public:
  StackPruner(const StackStore& store, Names& names, size_t max_bytes)
      : store_(store), names_(names), max_bytes_(max_bytes) {}

  StackStore Run(StackPlaces* places) && {
    if (places != nullptr) places->resize(store_.stacks().size());
    const std::optional<size_t> shortened_bytes = ChooseOuterFrames();
    size_t room_for_whole = shortened_bytes ? max_bytes_ - *shortened_bytes : max_bytes_ / 4;
    for (const uint32_t index : store_.Ranked()) {
      const StackStore::Stack& stack = store_.stacks()[index];
      const size_t bytes = StackStore::BytesFor(stack.depth);
      uint32_t place = 0;
      if (bytes <= room_for_whole) {
        room_for_whole -= bytes;
        place = result_.Add(stack.context, store_.FramesOf(stack), stack.tally);
      } else if (shortened_bytes) {
        place = result_.Add(stack.context, WithoutMiddle(stack), stack.tally);
      } else {
        place = AddWhatFits(stack);
      }
      if (places != nullptr) (*places)[index] = place;
    }
    return std::move(result_);
  }

 private:
  // Settles on as many outer callers as all stacks can keep, and returns what they would then take.
  std::optional<size_t> ChooseOuterFrames() {
    for (const size_t outer_frames : {8, 4, 1}) {
      outer_frames_ = outer_frames;
      const size_t room = outer_frames > 1 ? max_bytes_ / 2 : max_bytes_ / 8 * 7;
      absl::flat_hash_set<uint64_t> seen;
      size_t bytes = 0;
      for (const StackStore::Stack& stack : store_.stacks()) {
        const std::span<const FrameId> frames = WithoutMiddle(stack);
        if (seen.insert(StackStore::IdentityOf(stack.context, frames)).second)
          bytes += StackStore::BytesFor(frames.size());
        if (bytes > room) break;
      }
      if (bytes <= room) return bytes;
    }
    return std::nullopt;
  }

  std::span<const FrameId> WithoutMiddle(const StackStore::Stack& stack) {
    const std::span<const FrameId> frames = store_.FramesOf(stack);
    size_t inner = 1;
    while (inner < frames.size() && names_.FunctionOf(frames[inner - 1]).inlined) ++inner;
    if (frames.size() <= inner + 1 + outer_frames_) return frames;
    const std::span<const FrameId> outer = frames.last(outer_frames_);
    const auto outer_begin = std::find(outer.rbegin(), outer.rend(), kPrunedFrame).base();
    shortened_.assign(frames.begin(), frames.begin() + inner);
    if (shortened_.back() != kPrunedFrame) shortened_.push_back(kPrunedFrame);
    shortened_.insert(shortened_.end(), outer_begin, outer.end());
    return shortened_;
  }

  uint32_t AddWhatFits(const StackStore::Stack& stack) {
    const auto fits = [&](ContextId context, std::span<const FrameId> frames, size_t room) {
      return result_.bytes() + StackStore::BytesFor(frames.size()) <= room || result_.Has(context, frames);
    };
    std::span<const FrameId> frames = WithoutMiddle(stack);
    if (fits(stack.context, frames, max_bytes_ / 2)) return result_.Add(stack.context, frames, stack.tally);
    const ContextId named = WithNamesAlone(stack.context);
    if (fits(named, frames, max_bytes_ / 8 * 7)) return result_.Add(named, frames, stack.tally);
    frames = std::span(&kPrunedFrame, 1);
    if (fits(named, frames, max_bytes_)) return result_.Add(named, frames, stack.tally);
    return result_.Add(PrunedContext(names_, names_[stack.context].level), frames, stack.tally);
  }

  ContextId WithNamesAlone(ContextId id) {
    const Context& context = names_[id];
    return names_.Intern(Context{.comm = context.comm,
                                 .process = context.process,
                                 .cgroup = context.cgroup,
                                 .level = context.level,
                                 .wait = {.state = context.wait.state, .count = context.wait.count}});
  }

  const StackStore& store_;
  Names& names_;
  const size_t max_bytes_;
  size_t outer_frames_ = 0;
  std::vector<FrameId> shortened_;
  StackStore result_;
};

}  // namespace

StackStore Pruned(const StackStore& store, Names& names, size_t max_bytes, StackPlaces* places) {
  return StackPruner(store, names, max_bytes).Run(places);
}

}  // namespace ptop
