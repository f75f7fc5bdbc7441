#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/clock.h"
#include "base/time_range.h"
#include "hists/stacks/stack_store.h"
#include "hists/stacks/tally.h"

namespace ptop {

// The grain of a log, and so the shortest time that can be selected.
inline constexpr int64_t kTickNanos = 10 * kNanosPerMilli;

// When each of a store's stacks was sampled. Its Hists locks it. At its limit the newest half stays whole
// and the rest is thinned, as if it had been sampled at a lower rate: periods keep their sum, and all of the
// time stays covered.
class SampleLog {
 public:
  using Stack = StackStore::Stack;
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

  explicit SampleLog(const StackStore& store) : store_(&store) {}

  // `stack` is a place in the store. An empty `time` is unknown.
  void Add(uint32_t stack, const Weight& weight, TimeRange time, size_t max_bytes);
  // When the store has been pruned or translated.
  void Follow(const StackPlaces& places);

  // Roughly in the order of their ends.
  std::span<const Run> runs() const { return runs_; }
  std::span<const Stack> stacks() const { return store_->stacks(); }
  // Leaf first.
  std::span<const FrameId> FramesOf(const Stack& stack) const { return store_->FramesOf(stack); }
  TimeRange extent() const { return extent_; }
  const Losses& losses() const { return losses_; }
  size_t bytes() const { return runs_.size() * sizeof(Run); }

 private:
  void Thin(size_t max_bytes);
  // Merges the first `count` runs into about `target`, and returns how many they became.
  size_t MergeOldest(size_t count, size_t target);

  const StackStore* store_;
  LargeVector<Run> runs_;
  // By the low bits of a stack's place, where its newest run may be. A wrong guess only costs a run.
  std::array<uint32_t, 1024> newest_runs_{};
  TimeRange extent_;
  Losses losses_;
  uint64_t draws_ = 0;
};

}  // namespace ptop
