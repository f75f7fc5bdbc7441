#include "collector/live/coverage_check.h"

#include <algorithm>

#include "base/clock.h"

namespace ptop {
namespace {

// Of running time. A long calm past must not hide a change.
constexpr uint64_t kCoverageWindowNanos = kNanosPerSecond;
constexpr uint64_t kToleratedGapPercent = 2;

}  // namespace

uint64_t CoverageCheck::NoticeableNanos() const {
  return std::clamp(10 * period_, 15 * kNanosPerMilli, 150 * kNanosPerMilli);
}

bool CoverageCheck::WorthMeasuring(uint64_t turnover) const {
  return undercounts_ || (turnover - window_start_.turnover) * period_ >= NoticeableNanos();
}

uint64_t CoverageCheck::SampledInWindow() const {
  if (latest_.count <= window_start_.count) return (latest_.samples - window_start_.samples) * period_;
  const double sampled = static_cast<double>(latest_.sampled_count) - window_start_.sampled_count;
  const double share = std::clamp(sampled / (latest_.count - window_start_.count), 0.0, 1.0);
  return static_cast<uint64_t>(share * (latest_.running_nanos - window_start_.running_nanos));
}

uint64_t CoverageCheck::GapInWindow() const {
  const uint64_t running = latest_.running_nanos - window_start_.running_nanos;
  return std::min(running - std::min(running, SampledInWindow()),
                  (latest_.turnover - window_start_.turnover) * period_);
}

void CoverageCheck::Add(const Reading& reading) {
  if (reading.running_nanos < latest_.running_nanos) return;
  latest_ = reading;
  const uint64_t running = latest_.running_nanos - window_start_.running_nanos;
  const uint64_t gap = GapInWindow();
  undercounts_ |= gap >= NoticeableNanos() && gap * 100 >= running * kToleratedGapPercent;
  if (running < kCoverageWindowNanos) return;
  gap_before_window_ += gap;
  window_start_ = latest_;
}

}  // namespace ptop
