#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <span>

#include "hists/tables/change.h"

namespace ptop {

struct RowList;

// The variance from one run to the next, relative to the mean's square: the baseline's, then the other
// side's.
struct RunSpread {
  std::array<double, 2> amount{}, share{};
};

// How each row of one event varies among the runs of a comparison. A side of one run borrows the other's.
class RunSpreads {
 public:
  enum Side { kBefore, kAfter };

  // A run's rows, in one list for each level of a hierarchy.
  void AddRun(const Comparison& comparison, Side side, std::span<const RowList> levels);

  RunSpread OfTotal() const { return SpreadOf(total_); }
  RunSpread Of(RowId row, Measure measure) const;

 private:
  struct Moments {
    double sum = 0, squares = 0;

    void Add(double value) {
      sum += value;
      squares += value * value;
    }
  };
  struct Sums {
    std::array<Moments, 2> amount, share;
  };
  struct RowSums {
    Sums self, children;
  };

  std::array<double, 2> RelativeVariances(const std::array<Moments, 2>& sides) const;
  RunSpread SpreadOf(const Sums& sums) const {
    return {RelativeVariances(sums.amount), RelativeVariances(sums.share)};
  }

  std::array<double, 2> runs_{};
  Sums total_;
  absl::flat_hash_map<RowId, RowSums> rows_;
};

}  // namespace ptop
