#include "daemon/history/load_steps.h"

#include <algorithm>

#include "base/time_range.h"

namespace ptop {

void LoadSteps::Add(TimeRange interval, int64_t busy_nanos) {
  if (steps_.empty() || OverlapNanos(interval, range_) == 0) return;
  const double width = static_cast<double>(NanosIn(range_)) / steps_.size();
  const double begin = std::max<int64_t>(interval.begin_epoch_nanos - range_.begin_epoch_nanos, 0);
  const double end = interval.end_epoch_nanos - range_.begin_epoch_nanos;
  const double load = static_cast<double>(busy_nanos) / NanosIn(interval);
  for (auto step = static_cast<size_t>(begin / width); step < steps_.size() && step * width < end; ++step) {
    const double shared = std::min(end, (step + 1) * width) - std::max(begin, step * width);
    steps_[step].busy_nanos += load * shared;
    steps_[step].sampled_nanos += shared;
  }
}

std::vector<std::optional<double>> LoadSteps::Loads() const {
  std::vector<std::optional<double>> loads(steps_.size());
  for (size_t i = 0; i < steps_.size(); ++i) {
    if (steps_[i].sampled_nanos >= 1) loads[i] = steps_[i].busy_nanos / steps_[i].sampled_nanos;
  }
  return loads;
}

}  // namespace ptop
