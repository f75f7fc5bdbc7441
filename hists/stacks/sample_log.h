#pragma once

#include <cstdint>
#include <span>

#include "base/clock.h"
#include "base/time_range.h"
#include "hists/names/identity.h"
#include "hists/names/name_copier.h"
#include "hists/names/names.h"
#include "hists/stacks/tally.h"

namespace ptop {

// The grain of a log, and so the shortest time that can be selected.
inline constexpr int64_t kTickNanos = 10 * kNanosPerMilli;

// When each of an event's stacks was sampled. Its Hists locks it. At its limit the newest half stays whole
// and the rest is thinned, as if it had been sampled at a lower rate: periods keep their sum, and all of the
// time stays covered.
class SampleLog {
 public:
  struct Stack {
    ContextId context{};
    uint32_t first_frame = 0;
    uint32_t depth = 0;
    uint32_t last_run = 0;
  };
  // A stack's weight, spread evenly over some ticks. That is one tick, but for a long period, a thinned log
  // or a stored profile.
  struct Run {
    int64_t begin_nanos = 0;
    uint32_t ticks = 0;
    uint32_t stack = 0;
    float samples = 0;
    float period = 0;

    TimeRange range() const { return {begin_nanos, begin_nanos + ticks * kTickNanos}; }
    Weight WeightIn(TimeRange window) const;
  };
  // What the log lacks.
  struct Losses {
    uint64_t untimed = 0;       // Samples that had no time.
    uint64_t thinned = 0;       // Samples whose period went to a neighbour.
    int64_t thinned_until = 0;  // From then on there is every sample.
  };

  // `identity` is StackStore's. An empty `time` is unknown.
  void Add(uint64_t identity, ContextId context, std::span<const FrameId> frames, const Weight& weight,
           TimeRange time, size_t max_bytes);
  // To the copier's target. The newest stacks get its budget.
  void Translate(NameCopier& copier);

  // Roughly in the order of their ends.
  std::span<const Run> runs() const { return runs_; }
  std::span<const Stack> stacks() const { return stacks_; }
  // Leaf first.
  std::span<const FrameId> FramesOf(const Stack& stack) const {
    return std::span(frames_).subspan(stack.first_frame, stack.depth);
  }
  TimeRange extent() const { return extent_; }
  const Losses& losses() const { return losses_; }
  size_t bytes() const {
    return runs_.size() * sizeof(Run) + stacks_.size() * kStackBytes + frames_.size() * sizeof(FrameId);
  }

 private:
  static constexpr size_t kStackBytes = sizeof(Stack) + kIndexEntryBytes;

  void Thin(size_t max_bytes);
  // How many of the newest runs fit, with their stacks.
  size_t NewestWithin(size_t max_bytes) const;
  // Merges the first `count` runs into about `target`, and returns how many they became.
  size_t MergeOldest(size_t count, size_t target);
  void DropUnusedStacks();
  void Reindex();

  LargeVector<Run> runs_;
  LargeVector<Stack> stacks_;
  LargeVector<FrameId> frames_;
  IdentityIndex index_;
  TimeRange extent_;
  Losses losses_;
  uint64_t draws_ = 0;
};

}  // namespace ptop
