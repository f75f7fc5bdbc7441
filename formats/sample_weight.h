#pragma once

#include <cstdint>
#include <vector>

namespace ptop {

// For a profile that gives each stack one number, and does not say whether it counts samples or adds up their
// weights: about what one sample adds to it. One if they look like counts. It errs towards fewer samples.
uint64_t GuessSampleWeight(std::vector<uint64_t> values);

}  // namespace ptop
