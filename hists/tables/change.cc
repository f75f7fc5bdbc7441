#include "hists/tables/change.h"

#include <algorithm>
#include <cmath>

namespace ptop {
namespace {

// The chance that a table of two equal runs flags anything.
constexpr double kFalseAlarmRate = 0.01;
// Two runs differ a little however long they are sampled: by this part of a share, or by this share.
constexpr double kRunToRunSpread = 0.02;
constexpr double kSmallestFlaggedShare = 0.005;

double Fraction(double part, double whole) { return whole > 0 ? part / whole : 0; }
double FractionOf(const Observation& seen) { return Fraction(seen.part.period, seen.whole.period); }

// Of a share whose part and rest each come from so many samples. It holds where samples differ in weight.
double VarianceOf(const Observation& seen) {
  const double spread = FractionOf(seen) * (1 - FractionOf(seen));
  return spread * spread *
         (Fraction(1, seen.part.samples) + Fraction(1, seen.whole.samples - seen.part.samples));
}

// Of one sample, if both profiles come from the same program.
double PooledVariance(const Observation& before, const Observation& after) {
  const double pooled =
      Fraction(FractionOf(before) * before.whole.samples + FractionOf(after) * after.whole.samples,
               before.whole.samples + after.whole.samples);
  return pooled * (1 - pooled);
}

bool IsBeyondNoise(const Observation& before, const Observation& after, double weight_sum) {
  const double difference = std::abs(FractionOf(after) - FractionOf(before));
  if (difference < kSmallestFlaggedShare || before.whole.samples < 1 || after.whole.samples < 1) return false;
  const double spread = PooledVariance(before, after);
  const double one_sample = 1 / before.whole.samples + 1 / after.whole.samples;
  const double variance = std::max(spread * one_sample, VarianceOf(before) + VarianceOf(after)) +
                          std::pow(kRunToRunSpread * spread, 2);
  // A two-sided test of two proportions, with a continuity correction and a weighted Bonferroni's.
  const double chance = std::erfc(std::max(difference - one_sample / 2, 0.0) / std::sqrt(2 * variance));
  return chance < kFalseAlarmRate * Fraction(spread, std::max(weight_sum, spread));
}

}  // namespace

Observation ObservationOf(const RowFigures& figures, const TableEvent& event, Measure measure) {
  const Weight part = measure == Measure::kChildren
                          ? Weight{figures.children_samples, figures.children_period}
                          : Weight{figures.samples, figures.period};
  return {part, {event.samples, event.period}, event.seconds};
}

double BonferroniWeight(const Observation& before, const Observation& after) {
  const bool too_light = std::max(FractionOf(before), FractionOf(after)) < kSmallestFlaggedShare;
  return too_light ? 0 : PooledVariance(before, after);
}

Change Compare(const Observation& before, const Observation& after, double weight_sum) {
  const bool timed = before.seconds > 0 && after.seconds > 0;
  return {.share = 100 * (FractionOf(after) - FractionOf(before)),
          .per_second = timed ? after.part.period / after.seconds - before.part.period / before.seconds : 0,
          .significant = IsBeyondNoise(before, after, weight_sum)};
}

}  // namespace ptop
