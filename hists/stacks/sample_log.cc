#include "hists/stacks/sample_log.h"

#include <algorithm>
#include <utility>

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

void SampleLog::Add(uint32_t stack, const Weight& weight, TimeRange time, size_t max_bytes) {
  if (time == TimeRange()) {
    losses_.untimed += WholeCount(weight.samples);
    return;
  }
  const uint32_t ticks = TicksIn(time);
  const int64_t last_tick = (time.end_epoch_nanos - 1) / kTickNanos;
  const Run run{(last_tick + 1 - ticks) * kTickNanos, ticks, stack, static_cast<float>(weight.samples),
                static_cast<float>(weight.period)};
  uint32_t& newest = newest_runs_[stack % newest_runs_.size()];
  if (newest < runs_.size() && runs_[newest].stack == stack && runs_[newest].range() == run.range()) {
    runs_[newest].samples += run.samples;
    runs_[newest].period += run.period;
    return;
  }
  if (runs_.capacity() == 0) runs_.reserve(std::min(max_bytes, kMaxLogReserve) / sizeof(Run) + 1);
  newest = runs_.size();
  runs_.push_back(run);
  extent_ = Hull(extent_, run.range());
  if (bytes() > max_bytes) Thin(max_bytes);
}

void SampleLog::Follow(const StackPlaces& places) {
  for (Run& run : runs_) run.stack = places[run.stack];
}

void SampleLog::Thin(size_t max_bytes) {
  size_t old = runs_.size() - max_bytes / 2 / sizeof(Run);
  for (size_t target = old * 2 / 3; target > 0 && bytes() > max_bytes / 4 * 3; target = target * 2 / 3)
    old = MergeOldest(old, target);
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

}  // namespace ptop
