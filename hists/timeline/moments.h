#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "hists/profile_source.h"
#include "hists/timeline/log_groups.h"

namespace ptop {

struct Peak {
  TimeRange range;
  double percent = 0;              // Of the samples of that time.
  double rate = 0;                 // Period for each nanosecond, less what chance could have added.
  bool saw_pruned_stacks = false;  // The function may have had a higher one that is no longer known.
};

// A time in which some kind of sample has a much larger share than in the rest.
struct OddMoment {
  TimeRange range;
  SampleTrait trait;
  std::string name;  // The trait's function or command. Safe text.
  double percent = 0;
  double percent_elsewhere = 0;
  std::optional<TimeRange> lead;  // Where Narrowed may learn more exactly when it was.
};

// Searches all of a timeline, among the samples that a query keeps. A long history is read coarsely, and then
// in more and more detail where that looks best.
class MomentFinder {
 public:
  MomentFinder(Timeline& timeline, size_t event, const Query& query)
      : timeline_(timeline), event_(event), query_(query) {}

  // When a function, with all that it calls, ran most. `function` is from FunctionValue.
  StatusOr<std::optional<Peak>> PeakOf(uint64_t function);
  // The oddest first.
  StatusOr<std::vector<OddMoment>> OddMoments();
  StatusOr<OddMoment> Narrowed(OddMoment moment);

 private:
  // The range to read again, if a search of `searched` may have seen `found` only coarsely.
  std::optional<TimeRange> LeadTo(TimeRange found, const RateCurve& all, TimeRange searched, bool is_finest);
  // Looks closer at the best `leads` times.
  StatusOr<std::optional<Peak>> PeakIn(TimeRange range, SampleTrait trait, size_t leads);

  Timeline& timeline_;
  const size_t event_;
  const Query& query_;
};

}  // namespace ptop
