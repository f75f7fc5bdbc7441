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

// Of many comparisons, chance alone makes some look large. So all that are shown together share one small
// rate of false alarms, each in proportion to its stake. A few heavy rows thus stay as easy to flag among
// thousands of light ones as on their own.
double BonferroniWeight(const Observation& before, const Observation& after);
Change Compare(const Observation& before, const Observation& after, double weight_sum);

}  // namespace ptop
