#pragma once

#include <cstddef>

#include "hists/table.h"
#include "hists/tally.h"

namespace ptop {

// A row or a tree node in one profile.
struct Observation {
  Weight part;
  Weight whole;
  double seconds = 0;
};

// Whether the two parts have enough samples for any change between them to be told from noise.
bool IsComparable(const Weight& before, const Weight& after);

// `comparisons` is how many comparable pairs are looked at together: the more there are, the larger the
// change that chance alone brings to one of them.
Change Compare(const Observation& before, const Observation& after, size_t comparisons);

}  // namespace ptop
