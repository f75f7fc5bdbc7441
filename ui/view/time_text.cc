#include "ui/view/time_text.h"

#include <absl/time/clock.h>
#include <fmt/format.h>

#include "base/clock.h"
#include "base/local_time.h"
#include "ui/draw/figures.h"

namespace ptop {

std::string MomentText(int64_t nanos, int64_t step_nanos) {
  const absl::Duration step = absl::Nanoseconds(step_nanos);
  const std::string hundredths = fmt::format(".{:02}", nanos % kNanosPerSecond / (10 * kNanosPerMilli));
  if (!IsClockTime(nanos)) return fmt::format("{}{}", nanos / kNanosPerSecond, hundredths);
  const absl::Time time = absl::FromUnixNanos(nanos);
  const std::string format = fmt::format("{}%H:%M{}", absl::Now() - time > absl::Hours(12) ? "%b %d " : "",
                                         step < absl::Minutes(1) ? ":%S" : "");
  return FormatLocalTime(format, time) + (step < absl::Seconds(1) ? hundredths : "");
}

std::string WindowText(TimeRange window, int64_t grain_nanos) {
  const absl::Duration length = absl::Nanoseconds(NanosIn(window));
  const bool is_exact = absl::Nanoseconds(grain_nanos) < absl::Seconds(1) && length < absl::Minutes(1);
  return fmt::format("{} +{}", MomentText(window.begin_epoch_nanos, grain_nanos),
                     is_exact ? absl::FormatDuration(length) : BriefLength(window));
}

}  // namespace ptop
