#include "hists/stacks/stack_store.h"

#include <algorithm>

#include "base/hash.h"

namespace ptop {

uint64_t StackStore::IdentityOf(ContextId context, std::span<const FrameId> frames) {
  return Mix(HashBytes(frames.data(), frames.size_bytes()), context);
}

uint64_t StackStore::Expect(ContextId context, std::span<const FrameId> frames) const {
  const uint64_t identity = IdentityOf(context, frames);
  index_.prefetch(identity);
  return identity;
}

StackStore::Stack& StackStore::FindOrInsert(uint64_t identity, ContextId context,
                                            std::span<const FrameId> frames) {
  const auto [place, added] = index_.try_emplace(identity, stacks_.size());
  if (!added) return stacks_[place->second];
  stacks_.push_back({.context = context,
                     .first_frame = static_cast<uint32_t>(frames_.size()),
                     .depth = static_cast<uint32_t>(frames.size()),
                     .pruned = std::find(frames.begin(), frames.end(), kPrunedFrame) != frames.end()});
  frames_.insert(frames_.end(), frames.begin(), frames.end());
  return stacks_.back();
}

void StackStore::Reserve(size_t bytes) {
  stacks_.reserve(bytes / BytesFor(1));
  frames_.reserve(bytes / sizeof(FrameId));
}

void StackStore::EndInterval(double decay) {
  for (Stack& stack : stacks_) stack.tally.EndInterval(decay);
  whole_.EndInterval(decay);
  pruned_.EndInterval(decay);
}

std::vector<uint32_t> StackStore::Ranked() const {
  return ByImportance(stacks_, whole_, [](const Stack& stack) -> const Tally& { return stack.tally; });
}

StackStore StackStore::Translated(NameCopier& copier, StackPlaces* places) const {
  if (places != nullptr) places->resize(stacks_.size());
  StackStore copy;
  copy.stacks_.reserve(stacks_.size());
  copy.frames_.reserve(frames_.size());
  std::vector<FrameId> frames;
  for (const uint32_t index : Ranked()) {
    const Stack& stack = stacks_[index];
    const ContextId context = copier.Copy(stack.context);
    copier.Copy(FramesOf(stack), frames);
    const uint32_t place = copy.Add(context, frames, stack.tally);
    if (places != nullptr) (*places)[index] = place;
  }
  return copy;
}

void StackStore::MoveTo(Profile::Event& event) && {
  // Decayed weights have fractions. Each stack's rounding error is carried to the next, so that the total is
  // exact.
  const auto round = [](double value, double& owed) {
    owed += value;
    const uint64_t whole = WholeCount(owed);
    owed = whole == UINT64_MAX ? 0 : owed - static_cast<double>(whole);
    return whole;
  };
  Weight owed;
  event.stacks.clear();
  event.stacks.reserve(stacks_.size());
  for (const Stack& stack : stacks_) {
    const Weight weight = stack.tally.Ever();
    const Profile::Stack rounded{stack.context, stack.first_frame, stack.depth,
                                 round(weight.samples, owed.samples), round(weight.period, owed.period)};
    if (rounded.samples != 0 || rounded.period != 0) event.stacks.push_back(rounded);
  }
  event.frames.assign(frames_.begin(), frames_.end());
  *this = StackStore();
}

}  // namespace ptop
