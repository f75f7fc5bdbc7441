#include "hists/tables/trend.h"

#include <algorithm>

#include "hists/stacks/tally.h"

namespace ptop {
namespace {

constexpr double kTrendSeconds = 60;
// A shorter interval has so few samples that it would draw a false spike, so it joins its neighbour.
constexpr double kShortestTrendStep = 0.5;
constexpr size_t kMaxTrendIntervals = 600;
constexpr double kTrendPartsPerSecond = 1024;

bool HasLowerId(const Trend::Part& a, const Trend::Part& b) { return a.row < b.row; }

}  // namespace

void Trend::Add(double seconds, Wholes wholes, std::vector<Part> parts) {
  const size_t kept = std::min<size_t>(parts.size(), std::clamp(seconds, 0.1, 2.0) * kTrendPartsPerSecond);
  // Deep stacks have many callers for each leaf, which would crowd out the leaves.
  const auto worth = [](const Part& part) { return part.children + 32 * part.self; };
  std::nth_element(parts.begin(), parts.begin() + kept, parts.end(),
                   [&](const Part& a, const Part& b) { return worth(a) > worth(b); });
  intervals_.push_back({seconds, wholes, {parts.begin(), parts.begin() + kept}});
  std::sort(intervals_.back().parts.begin(), intervals_.back().parts.end(), HasLowerId);
  seconds_ += seconds;
  while (intervals_.size() > kMaxTrendIntervals || seconds_ - intervals_.front().seconds >= kTrendSeconds) {
    seconds_ -= intervals_.front().seconds;
    intervals_.pop_front();
  }
}

std::vector<float> Trend::Of(RowId row, const Query& query) const {
  std::vector<float> shares;
  double part = 0;
  double whole = 0;
  double seconds = 0;
  double seconds_left = seconds_;
  for (const Interval& interval : intervals_) {
    const auto found = std::lower_bound(interval.parts.begin(), interval.parts.end(), Part{row}, HasLowerId);
    if (found != interval.parts.end() && found->row == row)
      part += query.children ? found->children : found->self;
    const double relative = query.children ? interval.wholes.children : interval.wholes.self;
    whole += query.relative ? relative : interval.wholes.absolute;
    seconds += interval.seconds;
    seconds_left -= interval.seconds;
    if (std::min(seconds, seconds_left) < kShortestTrendStep && &interval != &intervals_.back()) continue;
    shares.push_back(PercentOf(part, whole));
    part = whole = seconds = 0;
  }
  return shares;
}

}  // namespace ptop
