#include "ui/draw/figures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/clock.h"
#include "hists/tables/change_text.h"

namespace ptop {
namespace {

std::string ThreeDigits(double value) {
  return fmt::format("{:.{}f}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

Ink ChangeInk(const Change& change) {
  if (!change.significant) return Ink::kDim;
  return change.grew() ? Ink::kHot : Ink::kBetter;
}

const char* ChangeMark(const Change& change) { return !change.significant ? " " : change.grew() ? "▲" : "▼"; }

}  // namespace

std::string ShareText(double percent) { return fmt::format("{:.2f}%", percent); }

std::string BriefCount(double count) {
  if (count < 9999.5) return fmt::format("{:.0f}", count);
  constexpr std::string_view kPrefixes = "KMGTPE";
  size_t prefix = 0;
  for (count /= 1000; count >= 999.5 && prefix + 1 < kPrefixes.size(); count /= 1000) ++prefix;
  return ThreeDigits(count) + kPrefixes[prefix];
}

std::string AmountText(double period, Unit unit) {
  if (unit == Unit::kCount) return BriefCount(period);
  if (unit == Unit::kBytes) return BriefCount(period) + "B";
  if (period < 0.5) return "0";
  struct Step {
    double nanos;
    const char* name;
  };
  constexpr Step kSteps[] = {{1, "ns"}, {1e3, "us"}, {1e6, "ms"}, {1e9, "s"}, {60e9, "min"}, {3600e9, "h"}};
  const Step* step = std::begin(kSteps);
  while (period / step->nanos >= 999.5 && step + 1 != std::end(kSteps)) ++step;
  return ThreeDigits(period / step->nanos) + step->name;
}

std::string CpusText(double cpus) {
  if (cpus > 0 && cpus < 0.0005) return "<0.001 CPUs";
  return fmt::format("{:.{}f} CPUs", cpus, cpus > 0 && cpus < 0.0095 ? 3 : 2);
}

std::string TreeFigureText(const CallTree& tree, double period) {
  return tree.amount_unit ? AmountText(period, *tree.amount_unit)
                          : ShareText(PercentOf(period, tree.total_period));
}

std::string BriefDuration(int64_t seconds) {
  constexpr std::pair<int64_t, char> kUnits[] = {{86400, 'd'}, {3600, 'h'}, {60, 'm'}, {1, 's'}};
  size_t unit = 0;
  while (unit < 3 && seconds < kUnits[unit].first) ++unit;
  std::string text = fmt::format("{}{}", seconds / kUnits[unit].first, kUnits[unit].second);
  const int64_t rest = unit < 3 ? seconds % kUnits[unit].first / kUnits[unit + 1].first : 0;
  return rest > 0 ? fmt::format("{}{}{}", text, rest, kUnits[unit + 1].second) : text;
}

std::string BriefLength(TimeRange range) {
  constexpr int64_t kNanos = kNanosPerSecond;
  return BriefDuration(range.end_epoch_nanos / kNanos - range.begin_epoch_nanos / kNanos);
}

std::string ChangeText(const Change& change, Unit unit) {
  const double amount = change.amount();
  if (change.basis == Basis::kShares) return fmt::format("{:+.2f}%", std::abs(amount) < 0.005 ? 0 : amount);
  // A rate, or a mean of runs, need not be a whole count.
  const bool is_fraction = unit == Unit::kCount && std::abs(amount) < 99.5 && amount != std::round(amount);
  return fmt::format("{}{}{}", amount < 0 ? '-' : '+',
                     is_fraction ? ThreeDigits(std::abs(amount)) : AmountText(std::abs(amount), unit),
                     change.basis == Basis::kRates ? "/s" : "");
}

Line MarkedChange(const Change& change, Unit unit) {
  return Line(ChangeText(change, unit) + ChangeMark(change), ChangeInk(change));
}

Line RelativeChange(const Change& change) { return Line(RelativeChangeText(change), ChangeInk(change)); }

Line MarkedAmounts(const Change& change, Unit unit) {
  return Line(AmountsText(change, unit) + ChangeMark(change),
              change.significant ? ChangeInk(change) : Ink::kPlain);
}

Line ShareBar(double self_percent, double children_percent, int cells, double full_percent) {
  const auto halves = [=](double percent) {
    return static_cast<int>(std::lround(std::clamp(percent / full_percent, 0.0, 1.0) * 2 * cells));
  };
  const int self = halves(self_percent);
  Line bar;
  bar.Repeat(U'━', self / 2, HeatInk(self_percent)).Repeat(U'╸', self % 2, HeatInk(self_percent));
  return bar.Repeat(U'─', (halves(children_percent) + 1) / 2 - bar.width(), HeatInk(children_percent))
      .PadTo(cells);
}

char32_t LevelGlyph(double fraction) {
  if (!(fraction > 0)) return ' ';
  return U'▁' + static_cast<char32_t>(std::clamp(std::lround(std::min(fraction, 1.0) * 8), 1L, 8L) - 1);
}

Line Sparkline(std::span<const float> percents, int cells) {
  const size_t steps = std::min<size_t>(percents.size(), std::max(cells, 0));
  std::vector<double> means;
  for (size_t step = 0; step < steps; ++step) {
    const auto first = percents.begin() + step * percents.size() / steps;
    const auto last = percents.begin() + (step + 1) * percents.size() / steps;
    means.push_back(std::accumulate(first, last, 0.0) / (last - first));
  }
  // The lowest top of the scale keeps one stray sample from drawing a peak, and the headroom keeps a row's
  // bars from touching the row above.
  constexpr double kLowestTop = 2;
  double top = kLowestTop;
  for (const double mean : means) top = std::max(top, mean * 1.6);
  const Ink ink = top > kLowestTop ? Ink::kAccent : Ink::kDim;
  Line line;
  line.PadTo(cells - static_cast<int>(steps));
  for (const double mean : means) line.Repeat(LevelGlyph(mean / top), 1, ink);
  return line;
}

}  // namespace ptop
