#include "hists/stacks/sample_log.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "hists/stacks/stack_store.h"

namespace ptop {
namespace {

// Address space that is set aside costs no memory until it is used, and saves copying the log as it grows.
constexpr size_t kMaxLogReserve = size_t{8} << 20;
// Merged runs are at most this many times as far apart as is usual, so that none reaches across a long pause.
constexpr int64_t kWidestMerge = 8;

uint32_t TicksIn(TimeRange range) {
  return static_cast<uint32_t>(
      std::clamp<int64_t>((NanosIn(range) + kTickNanos / 2) / kTickNanos, 1, UINT32_MAX));
}

}  // namespace

Weight SampleLog::Run::WeightIn(TimeRange window) const {
  const double part = static_cast<double>(OverlapNanos(range(), window)) / NanosIn(range());
  return {samples * part, period * part};
}

void SampleLog::Add(uint64_t identity, ContextId context, std::span<const FrameId> frames,
                    const Weight& weight, TimeRange time, size_t max_bytes) {
  if (time == TimeRange()) {
    losses_.untimed += WholeCount(weight.samples);
    return;
  }
  if (runs_.capacity() == 0) {
    runs_.reserve(std::min(max_bytes, kMaxLogReserve) / sizeof(Run) + 1);
    frames_.reserve(std::min(max_bytes, kMaxLogReserve) / sizeof(FrameId));
  }
  const auto [place, is_new] = index_.try_emplace(identity, stacks_.size());
  if (is_new) {
    stacks_.push_back({context, static_cast<uint32_t>(frames_.size()), static_cast<uint32_t>(frames.size())});
    frames_.insert(frames_.end(), frames.begin(), frames.end());
  }
  const uint32_t ticks = TicksIn(time);
  const int64_t last_tick = (time.end_epoch_nanos - 1) / kTickNanos;
  const Run run{(last_tick + 1 - ticks) * kTickNanos, ticks, place->second,
                static_cast<float>(weight.samples), static_cast<float>(weight.period)};
  uint32_t& last = stacks_[run.stack].last_run;
  if (!is_new && runs_[last].range() == run.range()) {
    runs_[last].samples += run.samples;
    runs_[last].period += run.period;
    return;
  }
  last = runs_.size();
  runs_.push_back(run);
  extent_ = Hull(extent_, run.range());
  if (bytes() > max_bytes) Thin(max_bytes);
}

void SampleLog::Thin(size_t max_bytes) {
  size_t old = runs_.size() - NewestWithin(max_bytes / 2);
  for (size_t target = old * 2 / 3; target > 0 && bytes() > max_bytes / 4 * 3; target = target * 2 / 3) {
    old = MergeOldest(old, target);
    DropUnusedStacks();
  }
  Reindex();
}

size_t SampleLog::NewestWithin(size_t max_bytes) const {
  std::vector<bool> counted(stacks_.size());
  size_t count = 0;
  for (size_t bytes = 0; count < runs_.size() && bytes < max_bytes; ++count) {
    const uint32_t stack = runs_[runs_.size() - 1 - count].stack;
    bytes += sizeof(Run) + (counted[stack] ? 0 : kStackBytes + stacks_[stack].depth * sizeof(FrameId));
    counted[stack] = true;
  }
  return count;
}

size_t SampleLog::MergeOldest(size_t count, size_t target) {
  double period = 0;
  TimeRange time;
  for (const Run& run : runs().first(count)) {
    period += run.period;
    time = Hull(time, run.range());
  }
  const double heaviest = period / static_cast<double>(target);
  const int64_t farthest = NanosIn(time) / static_cast<int64_t>(target);
  size_t kept = 1;
  int64_t own_nanos = NanosIn(runs_.front().range());  // Of the run that the others are merged into.
  for (const Run& run : runs().first(count).subspan(1)) {
    Run& merged = runs_[kept - 1];
    const TimeRange both = Hull(merged.range(), run.range());
    const bool is_near =
        (NanosIn(both) - std::max(own_nanos, NanosIn(run.range()))) / kWidestMerge <= farthest;
    if (!is_near || std::max(merged.period, run.period) > heaviest) {
      own_nanos = NanosIn(run.range());
      runs_[kept++] = run;
      continue;
    }
    merged.period += run.period;
    merged.samples += run.samples;
    if (merged.stack != run.stack) {
      // Each stack survives with a chance in proportion to its period, which keeps shares unbiased. That is
      // one draw, so it counts as one sample.
      if (static_cast<double>(Mix(0, ++draws_)) / 0x1p64 * merged.period < run.period)
        merged.stack = run.stack;
      losses_.thinned += WholeCount(std::exchange(merged.samples, 1.0F) - 1);
    }
    losses_.thinned_until = std::max(losses_.thinned_until, both.end_epoch_nanos);
    merged.begin_nanos = both.begin_epoch_nanos;
    merged.ticks = TicksIn(both);
  }
  runs_.erase(runs_.begin() + kept, runs_.begin() + count);
  return kept;
}

// In place, since a second log would double the peak of memory.
void SampleLog::DropUnusedStacks() {
  constexpr uint32_t kUnused = UINT32_MAX;
  for (Stack& stack : stacks_) stack.last_run = kUnused;
  for (uint32_t run = 0; run < runs_.size(); ++run) stacks_[runs_[run].stack].last_run = run;
  std::vector<uint32_t> places(stacks_.size());
  uint32_t kept = 0, kept_frames = 0;
  for (size_t index = 0; index < stacks_.size(); ++index) {
    Stack stack = stacks_[index];
    if (stack.last_run == kUnused) continue;
    if (stack.first_frame != kept_frames) std::ranges::copy(FramesOf(stack), frames_.begin() + kept_frames);
    stack.first_frame = std::exchange(kept_frames, kept_frames + stack.depth);
    places[index] = kept;
    stacks_[kept++] = stack;
  }
  stacks_.resize(kept);
  frames_.resize(kept_frames);
  for (Run& run : runs_) run.stack = places[run.stack];
}

void SampleLog::Reindex() {
  index_.clear();
  index_.reserve(stacks_.size());
  for (uint32_t index = 0; index < stacks_.size(); ++index)
    index_.emplace(StackStore::IdentityOf(stacks_[index].context, FramesOf(stacks_[index])), index);
}

void SampleLog::Translate(NameCopier& copier) {
  for (auto frame = frames_.rbegin(); frame != frames_.rend(); ++frame) *frame = copier.Copy(*frame);
  for (auto stack = stacks_.rbegin(); stack != stacks_.rend(); ++stack)
    stack->context = copier.Copy(stack->context);
  Reindex();
}

}  // namespace ptop
