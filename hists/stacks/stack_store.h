#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "hists/names/identity.h"
#include "hists/names/name_copier.h"
#include "hists/names/names.h"
#include "hists/stacks/profile.h"
#include "hists/stacks/tally.h"

namespace ptop {

inline Weight WeightOf(const Profile::Stack& stack) {
  return {static_cast<double>(stack.samples), static_cast<double>(stack.period)};
}

// For each stack of a store, its place in the store that is made from it.
using StackPlaces = std::vector<uint32_t>;

// Distinct stacks with their tallies, in one flat arena. Its owner locks it, and bounds it with Pruned.
class StackStore {
 public:
  struct Stack {
    Tally tally;
    ContextId context{};
    uint32_t first_frame = 0;
    uint32_t depth = 0;
    bool pruned = false;
  };

  static uint64_t IdentityOf(ContextId context, std::span<const FrameId> frames);
  static size_t BytesFor(size_t depth) { return sizeof(Stack) + kIndexEntryBytes + depth * sizeof(FrameId); }

  // `amount` is a Weight or a Tally. Returns the stack's place in stacks().
  template <typename Amount>
  uint32_t Add(ContextId context, std::span<const FrameId> frames, const Amount& amount) {
    return Add(IdentityOf(context, frames), context, frames, amount);
  }
  // The same in two steps. The first gives the identity, and starts to fetch what the second needs.
  uint64_t Expect(ContextId context, std::span<const FrameId> frames) const;
  template <typename Amount>
  uint32_t Add(uint64_t identity, ContextId context, std::span<const FrameId> frames, const Amount& amount) {
    Stack& stack = FindOrInsert(identity, context, frames);
    stack.tally += amount;
    whole_ += amount;
    if (stack.pruned) pruned_ += amount;
    return &stack - stacks_.data();
  }
  bool Has(ContextId context, std::span<const FrameId> frames) const {
    return index_.contains(IdentityOf(context, frames));
  }
  // Makes room for about this much, so that it is not copied as it grows.
  void Reserve(size_t bytes);
  void EndInterval(double decay);

  const LargeVector<Stack>& stacks() const { return stacks_; }
  std::span<const FrameId> FramesOf(const Stack& stack) const {
    return std::span(frames_).subspan(stack.first_frame, stack.depth);
  }
  // The indexes of the stacks, the most important first.
  std::vector<uint32_t> Ranked() const;
  const Tally& whole() const { return whole_; }
  const Tally& pruned() const { return pruned_; }
  size_t bytes() const { return stacks_.size() * BytesFor(0) + frames_.size() * sizeof(FrameId); }

  // The same stacks in the copier's target. The heaviest get its budget.
  StackStore Translated(NameCopier& copier, StackPlaces* places = nullptr) const;
  // Fills in the event's stacks and frames with all that was ever added, in whole numbers of the same sum.
  void MoveTo(Profile::Event& event) &&;

 private:
  Stack& FindOrInsert(uint64_t identity, ContextId context, std::span<const FrameId> frames);

  LargeVector<Stack> stacks_;
  LargeVector<FrameId> frames_;
  IdentityIndex index_;
  Tally whole_, pruned_;
};

// The same total in about `max_bytes`. The lightest stacks lose their middle; if that is not enough, then
// their process and thread ids, then their leaf, then their process's name.
StackStore Pruned(const StackStore& store, Names& names, size_t max_bytes, StackPlaces* places = nullptr);

}  // namespace ptop
