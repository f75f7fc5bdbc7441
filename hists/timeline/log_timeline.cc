#include "hists/timeline/log_timeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "base/plural.h"
#include "hists/timeline/log_groups.h"

namespace ptop {
namespace {

int64_t StartOfTick(int64_t nanos) { return nanos / kTickNanos * kTickNanos; }

}  // namespace

std::unique_ptr<LogTimeline> LogTimeline::Of(ProfileStore& whole, bool live) {
  if (whole.options().log_bytes == 0 || whole.events().empty()) return nullptr;
  std::unique_ptr<LogTimeline> timeline(new LogTimeline(whole, live));
  return live || NanosIn(timeline->extent_) > 0 ? std::move(timeline) : nullptr;
}

LogTimeline::LogTimeline(ProfileStore& whole, bool live)
    : whole_(whole), live_(live), epoch_offset_nanos_(NowNanos(CLOCK_REALTIME) - NowNanos()) {
  live ? ReachThePresent() : CoverLogs();
}

int64_t LogTimeline::Now() const { return static_cast<int64_t>(NowNanos()) + epoch_offset_nanos_; }

void LogTimeline::CoverLogs() {
  for (size_t event = 0; event < whole_.events().size(); ++event) {
    whole_.VisitLog(event, {}, [&](const SampleLog& log, const Names& /*names*/) {
      extent_ = Hull(extent_, log.extent());
    });
  }
}

// A target that sleeps has no samples, but its time passes.
void LogTimeline::ReachThePresent() {
  const int64_t now = StartOfTick(Now());
  extent_ = Hull(extent_, {now, now});
  CoverLogs();
}

void LogTimeline::SetPaused(bool paused) {
  if (paused) {
    pauses_.push_back({Now(), INT64_MAX});
  } else if (!pauses_.empty()) {
    pauses_.back().end_epoch_nanos = Now();
  }
}

int64_t LogTimeline::PausedNanosIn(TimeRange range) const {
  int64_t nanos = 0;
  for (const TimeRange& pause : pauses_) nanos += OverlapNanos(pause, range);
  return nanos;
}

Status LogTimeline::Select(std::optional<TimeRange> range) {
  selected_.reset();
  notes_.clear();
  selection_.reset();
  if (!range) return OkStatus();
  const int64_t begin = StartOfTick(range->begin_epoch_nanos);
  const TimeRange ticks{begin, begin + std::max(StartOfTick(NanosIn(*range)), kTickNanos)};
  selection_ = ticks;
  Profile profile = whole_.Replay(ticks);
  profile.duration_nanos -= PausedNanosIn(ticks);
  StoreOptions options = whole_.options();
  options.count_instructions = false;
  options.log_bytes = 0;
  selected_ = std::make_unique<ProfileStore>(DescriptionsOf(profile), std::move(options));
  selected_->Add(profile);
  selected_->EndInterval(0);
  AddLossNotes(ticks);
  return OkStatus();
}

void LogTimeline::AddLossNotes(TimeRange range) {
  uint64_t thinned = 0, untimed = 0;
  for (size_t event = 0; event < whole_.events().size(); ++event) {
    whole_.VisitLog(event, {}, [&](const SampleLog& log, const Names& /*names*/) {
      untimed += log.losses().untimed;
      if (range.begin_epoch_nanos < log.losses().thinned_until) thinned += log.losses().thinned;
    });
  }
  if (thinned != 0) {
    notes_.emplace_back(fmt::format("This time is known from fewer samples than were taken: to bound memory, "
                                    "the timeline has merged {} into their neighbours",
                                    Quantity(thinned, "old sample")),
                        Note::kWholeProfile);
  }
  if (untimed != 0)
    notes_.emplace_back(fmt::format("The timeline leaves out {} with no time", Quantity(untimed, "sample")));
  if (const int64_t paused = PausedNanosIn(range); paused != 0) {
    const double percent = PercentOf(paused, NanosIn(range));
    notes_.emplace_back(fmt::format("Sampling was paused for {:.0f}% of this time", percent), percent);
  }
}

std::vector<std::optional<double>> LogTimeline::Load(TimeRange range, size_t steps) {
  std::vector<double> rates;
  whole_.VisitLog(event_, {}, [&](const SampleLog& log, const Names& names) {
    // A recording keeps the samples of the idle task.
    const auto is_busy = [&](const SampleLog::Run& run) {
      return live_ || names[log.stacks()[run.stack].context].pid != 0;
    };
    rates = CurveOfRuns(log, range, is_busy).Rates(range, steps);
  });
  std::vector<std::optional<double>> load(rates.begin(), rates.end());
  for (size_t step = 0; step < steps; ++step) {
    const TimeRange time = StepOf(range, step, steps);
    if (PausedNanosIn(time) > NanosIn(time) / 2) load[step].reset();
  }
  return load;
}

StatusOr<Timeline::Past> LogTimeline::PastOf(TimeRange /*range*/) {
  // The source owns it.
  return Past{std::shared_ptr<ProfileStore>(std::shared_ptr<void>(), &whole_)};
}

}  // namespace ptop
