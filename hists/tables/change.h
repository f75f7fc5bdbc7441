#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "hists/names/sample.h"
#include "hists/query/query.h"
#include "hists/query/sort_keys.h"
#include "hists/stacks/provenance.h"
#include "hists/stacks/tally.h"

namespace ptop {

class RunSpreads;

// How a row, a tree's node or the total differs from the baseline.
struct Change {
  // The amounts that are compared. By the basis: period for each run, period per second, or percent.
  double before = 0, after = 0;
  double of_total = 0;    // Their difference, in percent of the baseline's total.
  double share = 0;       // In percentage points.
  double per_second = 0;  // Period per second; zero if a duration is not known.
  Basis basis = Basis::kShares;
  bool significant = false;  // The amount changed by more than noise.

  double amount() const { return after - before; }
  bool grew() const { return after > before; }
  bool is_new() const { return before == 0 && after > 0; }
  bool is_gone() const { return before > 0 && after == 0; }
  // Of its own old amount, if it had one.
  std::optional<double> percent() const {
    return before > 0 ? std::optional(100 * amount() / before) : std::nullopt;
  }
};

// One event of one of two profiles, each of which may be the sum of several runs.
struct ComparedSide {
  EventDescription description;
  EventCounts counts;
  Weight whole;        // What shares are taken of.
  double seconds = 0;  // Zero if it is not known.
  size_t runs = 1;
  Provenance provenance;
  int64_t start_epoch_nanos = 0;
};

// How many samples were really taken, where `weight` may be a scaled-up estimate.
double RealSamples(const EventDescription& description, const Weight& weight);

// The one place that decides what two profiles are compared by, and what is more than noise. A verdict
// depends only on the figures that it is about, so every table and graph agrees on it.
class Comparison {
 public:
  Comparison() = default;
  // A basis that is asked for is taken if both sides have what it needs.
  Comparison(ComparedSide before, ComparedSide after, std::optional<Basis> wanted = std::nullopt);

  Basis basis() const { return basis_; }
  const ComparedSide& before() const { return before_; }
  const ComparedSide& after() const { return after_; }
  // Some period of a side, or of one run of it, as Change has amounts.
  double AmountOf(const ComparedSide& side, double period) const;
  // For sides of several runs.
  void SetSpreads(std::shared_ptr<const RunSpreads> spreads) { spreads_ = std::move(spreads); }

  Change total() const;
  // Of a row's kOverhead or kChildren, or of a part of that, such as one place in a tree.
  Change Of(RowId row, Measure measure, const Weight& before, const Weight& after) const;

 private:
  Change Unjudged(const Weight& before, const Weight& after) const;

  ComparedSide before_, after_;
  Basis basis_ = Basis::kShares;
  std::shared_ptr<const RunSpreads> spreads_;
};

}  // namespace ptop
