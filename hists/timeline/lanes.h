#pragma once

#include <string>
#include <vector>

#include "hists/profile_store.h"
#include "hists/timeline/log_groups.h"

namespace ptop {

// When some of the samples were taken.
struct Lane {
  std::string label;   // Safe text.
  double percent = 0;  // Of all that the query keeps in the range.
  bool is_lower_bound = false;
  std::vector<double> rates;  // Period for each nanosecond.
};

struct LaneRequest {
  size_t event = 0;
  Query query;
  TimeRange range;
  size_t steps = 0;

  bool operator==(const LaneRequest&) const = default;
};

// For a function with all that it calls. `function` is from FunctionValue. It has no label.
Lane LaneOfFunction(ProfileStore& store, const LaneRequest& request, uint64_t function);
// The busiest first. Where there are more than `most`, the last lane has all the rest.
std::vector<Lane> LanesBy(ProfileStore& store, const LaneRequest& request, SampleTrait::Kind kind,
                          size_t most);

}  // namespace ptop
