#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "hists/query/query.h"

namespace ptop {

struct Weight {
  double samples = 0;
  double period = 0;

  Weight& operator+=(const Weight& other) {
    samples += other.samples;
    period += other.period;
    return *this;
  }
  bool empty() const { return samples == 0 && period == 0; }
};

// A weight in every window. Samples add to `pending` alone, which no window shows until the interval ends.
struct Tally {
  Weight pending, last, decayed, total;

  Tally& operator+=(const Weight& weight) {
    pending += weight;
    return *this;
  }
  Tally& operator+=(const Tally& other) {
    pending += other.pending;
    last += other.last;
    decayed += other.decayed;
    total += other.total;
    return *this;
  }

  // `decay` is what is left, after this interval, of all that came before it.
  void EndInterval(double decay) {
    // Arithmetic on the denormal numbers that lie below this is slow.
    constexpr double kNothing = 1e-30;
    const auto fade = [decay](double value) { return value < kNothing ? 0 : value * decay; };
    last = std::exchange(pending, {});
    decayed = {fade(decayed.samples) + last.samples, fade(decayed.period) + last.period};
    total += last;
  }

  const Weight& In(Window window) const {
    if (window == Window::kDecayed) return decayed;
    return window == Window::kLastInterval ? last : total;
  }
  Weight Ever() const { return Weight(total) += pending; }

  // How much it deserves memory: its share of late plus its share since the start.
  double Importance(const Tally& whole) const {
    return (decayed.period + pending.period) / (whole.decayed.period + whole.pending.period + 1) +
           Ever().period / (whole.Ever().period + 1);
  }
};

// The indexes of `items`, the most important first.
template <typename Items, typename TallyOf>
std::vector<uint32_t> ByImportance(const Items& items, const Tally& whole, TallyOf tally_of) {
  std::vector<std::pair<float, uint32_t>> ranked;
  ranked.reserve(items.size());
  for (const auto& item : items) ranked.emplace_back(-tally_of(item).Importance(whole), ranked.size());
  std::sort(ranked.begin(), ranked.end());
  std::vector<uint32_t> order;
  order.reserve(ranked.size());
  for (const auto& item : ranked) order.push_back(item.second);
  return order;
}

// The nearest whole number that fits.
inline uint64_t WholeCount(double value) {
  if (value >= 0x1p64) return UINT64_MAX;
  return static_cast<uint64_t>(std::round(std::max(value, 0.0)));
}

inline double PercentOf(double part, double whole) { return whole > 0 ? 100 * (part / whole) : 0; }

}  // namespace ptop
