#include "daemon/slicer.h"

#include <algorithm>
#include <thread>

#include "base/log.h"
#include "base/plural.h"
#include "daemon/stalls.h"

namespace ptop {

namespace {

constexpr uint64_t kDaemonFrequency = 49;

}  // namespace

StatusOr<std::unique_ptr<LiveSource>> Slicer::StartSource(LiveOptions options) {
  if (SamplingOptions& sampling = options.sampling; sampling.measured == Measured::kEvents) {
    // The default is cpu-clock: the timeline and fleet servers want time, and it leaves the hardware counters
    // free for other tools.
    if (sampling.events.empty()) sampling.events = {"cpu-clock"};
    sampling.default_frequency = kDaemonFrequency;
    sampling.every_tracepoint = false;
  }
  options.watches_stalls = true;
  options.resolve.needs = kStoredNeeds;
  options.resolve.needs.stacks = options.sampling.stacks != StackCollection::kNone;
  options.store = {.count_instructions = false, .memory_cap = size_t{16} << 20};
  // Some two seconds of whole stack dumps for each CPU.
  options.buffer_bytes = std::clamp<size_t>(4 * std::thread::hardware_concurrency(), 8, 40) << 20;
  return LiveSource::Start(std::move(options));
}

Slicer::Slicer(std::unique_ptr<LiveSource> source, int64_t interval_nanos, History& history, LiveFeed& feed)
    : source_(std::move(source)), history_(history), feed_(feed), clock_(interval_nanos, Moment::Now()) {
  source_->Refresh().IgnoreError();  // The next one says the same.
  source_->store().Drain();
}

Status Slicer::Finish() {
  source_->Stop();
  return Take(true);
}

Status Slicer::Take(bool last) {
  feed_.BeginSlice();
  const IntervalClock::Cut cut = clock_.CutAt(Moment::Now());
  Status refreshed = source_->Refresh();
  Profile profile = source_->store().Drain();
  if (StalledNanosIn(profile) == 0) RemoveStalls(profile);
  profile.start_epoch_nanos = cut.range.begin_epoch_nanos;
  profile.duration_nanos = cut.duration_nanos;
  for (const Profile::Event& event : profile.events) totals_ += event.counts;
  const PackedProfile slice = MakePiece(profile, cut.range, cut.boot_nanos);
  RETURN_IF_ERROR(history_.AddSlice(slice));
  feed_.Publish(slice, source_->State());
  if (cut.step_nanos != 0) {
    Log(LogLevel::kInfo, "the clock moved by {:+.1f} s, or the machine slept; a new interval begins",
        static_cast<double>(cut.step_nanos) / kNanosPerSecond);
  }
  if (last || cut.ends_interval) RETURN_IF_ERROR(history_.CloseInterval());
  return refreshed;
}

std::string Slicer::StatusLine() const {
  const std::string trouble = history_.Trouble();
  return fmt::format("Sampling {}: {}, {} lost, {} dropped{}{}", source_->State().title,
                     Quantity(totals_.samples, "sample"), totals_.lost, totals_.dropped,
                     trouble.empty() ? "" : "; ", trouble);
}

}  // namespace ptop
