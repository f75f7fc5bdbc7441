#include "hists/tables/change_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

namespace ptop {

std::string AmountsText(const Change& change, Unit unit) {
  if (change.basis == Basis::kShares)
    return fmt::format("{:.2f}% → {:.2f}%, {}", change.before, change.after, RelativeChangeText(change));
  using UnitNames = std::array<std::string_view, 4>;
  constexpr UnitNames kTimes = {" ns", " us", " ms", " s"}, kBytes = {" B", " KB", " MB", " GB"},
                      kCounts = {"", "K", "M", "G"};
  const UnitNames& names = IsTime(unit) ? kTimes : unit == Unit::kBytes ? kBytes : kCounts;
  // Both in the larger's unit, so that they compare at a glance.
  double larger = std::max(change.before, change.after), scale = 1;
  size_t step = 0;
  for (; larger >= 999.5 && step + 1 < names.size(); ++step, larger /= 1000) scale *= 1000;
  const int decimals = larger < 9.995 ? 2 : larger < 99.95 ? 1 : 0;
  const auto text = [&](double amount) {
    return fmt::format("{:.{}f}{}{}", amount / scale, decimals, names[step],
                       change.basis == Basis::kRates ? "/s" : "");
  };
  return fmt::format("{} → {}, {}", text(change.before), text(change.after), RelativeChangeText(change));
}

std::string TotalChangeText(const Comparison& comparison) {
  if (comparison.basis() == Basis::kShares) return "only shares are compared";
  return AmountsText(comparison.total(), comparison.after().description.unit);
}

std::string BasisText(const Comparison& comparison) {
  const std::string_view basis = BasisName(comparison.basis());
  const size_t before = comparison.before().runs, after = comparison.after().runs;
  if (before == 1 && after == 1) return std::string(basis);
  return fmt::format("mean {} of {} and {} runs", basis, before, after);
}

std::string RelativeChangeText(const Change& change) {
  if (change.is_new()) return "new";
  if (change.is_gone()) return "gone";
  const double percent = change.percent().value_or(0);
  if (percent >= 9999.5) return fmt::format("{:.0f}x", change.after / change.before);
  return fmt::format("{:+.{}f}%", std::abs(percent) < 0.05 ? 0 : percent, std::abs(percent) < 9.95 ? 1 : 0);
}

}  // namespace ptop
