#include "formats/sample_weight.h"

#include <algorithm>
#include <numeric>

namespace ptop {

uint64_t GuessSampleWeight(std::vector<uint64_t> values) {
  // Sampling always leaves rare stacks, so values that are all this large are nanoseconds, cycles or bytes.
  constexpr uint64_t kTooLargeForACount = 100'000;
  // Fewer may share a factor by chance.
  constexpr size_t kTellingValues = 10;
  std::erase(values, 0);
  if (values.empty()) return 1;
  const uint64_t factor = std::reduce(values.begin(), values.end(), uint64_t{0},
                                      [](uint64_t a, uint64_t b) { return std::gcd(a, b); });
  const bool is_lightest = std::find(values.begin(), values.end(), factor) != values.end();
  const bool is_weight = factor >= kTooLargeForACount || (is_lightest && values.size() >= kTellingValues);
  if (factor > 1 && is_weight) return factor;
  // Not the very lightest: the kernel starts an event with tiny periods.
  const auto light = values.begin() + values.size() / 10;
  std::nth_element(values.begin(), light, values.end());
  return *light >= kTooLargeForACount ? *light : 1;
}

}  // namespace ptop
