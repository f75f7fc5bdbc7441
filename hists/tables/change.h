#pragma once

#include "hists/stacks/tally.h"
#include "hists/tables/table.h"

namespace ptop {

// A row or a tree node in one profile.
struct Observation {
  Weight part;
  Weight whole;
  double seconds = 0;
};

// `measure` is kOverhead or kChildren.
Observation ObservationOf(const RowFigures& figures, const TableEvent& event, Measure measure);

// A weighted Bonferroni correction: all rows that are shown share a 1% family-wise error rate, split by their
// pooled variance p(1-p). A few heavy rows thus stay as easy to flag among thousands of light ones as alone.
double BonferroniWeight(const Observation& before, const Observation& after);
Change Compare(const Observation& before, const Observation& after, double weight_sum);

}  // namespace ptop
