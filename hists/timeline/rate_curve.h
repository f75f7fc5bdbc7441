#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <span>
#include <vector>

#include "base/time_range.h"
#include "hists/stacks/tally.h"

namespace ptop {

// How a weight lies over time: evenly within each piece, and none between them.
class RateCurve {
 public:
  struct Piece {
    TimeRange range;
    Weight weight;
  };

  // The pieces may overlap, and come in any order.
  explicit RateCurve(const std::vector<Piece>& pieces);

  // In order, and apart.
  std::span<const Piece> pieces() const { return pieces_; }
  double period() const { return sums_.back(); }
  double PeriodBefore(int64_t time) const;
  double PeriodIn(TimeRange range) const {
    return PeriodBefore(range.end_epoch_nanos) - PeriodBefore(range.begin_epoch_nanos);
  }
  // Of the first piece that begins at that time or later.
  std::optional<int64_t> NextBeginning(int64_t time) const;
  // Period for each nanosecond, in equal steps across the range.
  std::vector<double> Rates(TimeRange range, size_t steps) const;

 private:
  std::vector<Piece> pieces_;
  std::vector<double> sums_ = {0};  // The period before each piece, and then of all.
};

// One of `steps` equal parts of the range.
TimeRange StepOf(TimeRange range, size_t step, size_t steps);

// A time in which one curve is a large part of another.
struct Stretch {
  TimeRange range;
  Weight part;
  double whole = 0;
  double score = 0;
};

// At most `most` stretches with a positive score, the best first, none of which overlap. The work grows with
// the number of `part`'s pieces, not with their square: only stretches in which `part` stays above some share
// of `whole` get a score.
std::vector<Stretch> BestStretches(const RateCurve& part, const RateCurve& whole, size_t most,
                                   absl::FunctionRef<double(const Stretch&)> score);

}  // namespace ptop
