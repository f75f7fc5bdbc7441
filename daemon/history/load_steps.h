#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "hists/profile_source.h"

namespace ptop {

// Spreads the CPU time of intervals over a timeline's equal steps.
class LoadSteps {
 public:
  LoadSteps(TimeRange range, size_t steps) : range_(range), steps_(steps) {}

  void Add(TimeRange interval, int64_t busy_nanos);
  // Busy CPUs during the sampled part of each step; nothing for a step that has no such part.
  std::vector<std::optional<double>> Loads() const;

 private:
  struct Step {
    double busy_nanos = 0;
    double sampled_nanos = 0;
  };

  TimeRange range_;
  std::vector<Step> steps_;
};

}  // namespace ptop
