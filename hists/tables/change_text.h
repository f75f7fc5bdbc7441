#pragma once

#include <string>

#include "hists/tables/change.h"

namespace ptop {

// A comparison in words, for every view and format.

// `0.70 s → 1.39 s, +99%`, `250 ms/s → 500 ms/s, +100%` or `10.00% → 15.00%, +50%`.
std::string AmountsText(const Change& change, Unit unit);
// The same of the total, or why there is none.
std::string TotalChangeText(const Comparison& comparison);
// `totals`, `rates`, `mean totals of 5 and 5 runs`.
std::string BasisText(const Comparison& comparison);
// `+15%`, `new` or `gone`.
std::string RelativeChangeText(const Change& change);

}  // namespace ptop
