#include "hists/tables/change.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "hists/stacks/profile.h"
#include "hists/tables/run_spreads.h"

namespace ptop {
namespace {

// Standard deviations between two single runs of an unchanged program, however long they are sampled.
constexpr double kMachineSpread = 0.03;    // Of everything at once, as the machine's speed varies.
constexpr double kFunctionSpread = 0.015;  // Of one function's amount, on a steady machine.
constexpr double kShareSpread = 0.0075;    // Of one function against the rest.
// What slows the rest of a program down need not slow one function equally: they may differ by this part.
constexpr double kUnevenness = 0.75;

constexpr double kSmallestFlaggedPercent = 0.5;  // Of the total.
constexpr double kMostFalseAlarms = 0.01;
// A second test that must also pass can be this much laxer, where single runs need all the power there is.
constexpr double kSecondTestSlack = 5;

double Fraction(double part, double whole) { return whole > 0 ? part / whole : 0; }
double Squared(double value) { return value * value; }

// The chance that an unchanged row of this share is flagged. It falls with the square, so that all the rows
// of a table, or the nodes of a tree, add up to about 2% however many there are.
double FalseAlarmsFor(double share) { return std::min(kMostFalseAlarms, 0.08 * Squared(share)); }

// Profilers are asked for whole seconds and stop a little late; a program takes what it takes.
bool LooksLikeWindow(const ComparedSide& side) {
  if (side.provenance.span != Provenance::Span::kUnknown)
    return side.provenance.span == Provenance::Span::kWindow;
  const double seconds = side.seconds / side.runs;
  const double late = seconds - std::round(seconds);
  return seconds > 0.5 && late > -0.03 && late < 0.22;
}

bool CountTheSameThing(const EventDescription& a, const EventDescription& b) {
  const bool same_name = CounterpartOf(a, /*event_count=*/2, std::span(&b, 1)).has_value();
  return a.unit == b.unit && a.foreign_unit == b.foreign_unit &&
         (same_name || a.unit == Unit::kCpuNanoseconds);
}

Basis ChooseBasis(const ComparedSide& before, const ComparedSide& after, std::optional<Basis> wanted) {
  if (before.counts.samples != 0 && !CountTheSameThing(before.description, after.description))
    return Basis::kShares;
  const bool timed = before.seconds > 0 && after.seconds > 0;
  if (wanted && (timed || wanted != Basis::kRates)) return *wanted;
  const auto is_window = [](const ComparedSide& side) {
    return side.provenance.span == Provenance::Span::kWindow;
  };
  const bool has_window =
      is_window(before) || is_window(after) || (LooksLikeWindow(before) && LooksLikeWindow(after));
  return !has_window ? Basis::kTotals : timed ? Basis::kRates : Basis::kShares;
}

// What one side measured of something.
struct Estimate {
  double value = 0;
  double step = 0;  // What one real sample adds to it.
  double runs = 1;
  double run_variance = 0;  // From one run to the next, relative to the value's square.
};
using Estimates = std::array<Estimate, 2>;

// `scale` leads from a period to the estimate's value.
Estimate EstimateOf(const ComparedSide& side, const Weight& part, double scale, double run_variance) {
  const Weight& sampled = part.samples > 0 ? part : side.whole;
  return {part.period * scale, Fraction(sampled.period, RealSamples(side.description, sampled)) * scale,
          static_cast<double>(side.runs), run_variance};
}

// Of the difference, if samples fall at random. Pooling is right for few samples of equal weight, and each
// side's own variance where a few are far heavier than the rest.
double PoissonVariance(const Estimates& sides) {
  const auto& [a, b] = sides;
  return std::max(a.value * b.step + b.value * a.step, a.value * a.step + b.value * b.step);
}

// Of the difference, for a spread that is assumed. It gives way fast as runs show the real one.
double AssumedVariance(const Estimates& sides, double spread) {
  double variance = 0;
  for (const Estimate& side : sides) variance += Squared(spread * side.value / side.runs);
  return variance;
}

// The two-sided chance of so large a difference. The spread of the runs takes the place of the `sampling`
// variance if it is larger. Few runs tell it poorly, which Student's t allows for.
double ChanceOf(const Estimates& sides, double sampling, double assumed) {
  const auto& [a, b] = sides;
  const double difference = std::max(std::abs(b.value - a.value) - std::max(a.step, b.step) / 2, 0.0);
  double observed = 0, uncertainty = 0;
  for (const Estimate& side : sides) {
    const double variance = side.run_variance * Squared(side.value) / side.runs;
    observed += variance;
    if (side.runs > 1) uncertainty += Squared(variance) / (side.runs - 1);
  }
  const double variance = std::max(sampling, observed) + assumed;
  if (variance <= 0) return 1;
  double z = difference / std::sqrt(variance);
  if (observed > sampling) {
    // Welch's degrees of freedom, for the part of the variance that only the runs vouch for.
    const double of_runs = a.runs > 1 && b.runs > 1 ? Squared(observed) / uncertainty : a.runs + b.runs - 2;
    const double freedom = of_runs * Squared(variance / (observed - sampling));
    z = std::sqrt(freedom * std::log1p(z * z / freedom)) * (8 * freedom + 1) / (8 * freedom + 3);  // Wallace.
  }
  return std::erfc(z / std::sqrt(2.0));
}

// The part of what happened that has no samples.
double MissingPart(const EventCounts& counts) {
  const double missing = static_cast<double>(counts.lost) + counts.dropped;
  return Fraction(missing, missing + counts.samples + counts.idle + counts.filtered) +
         counts.multiplexed_percent() / 100;
}

class Evidence {
 public:
  Evidence(const Comparison& comparison, const Weight& before, const Weight& after, const RunSpread& spread) {
    const std::array sides = {&comparison.before(), &comparison.after()};
    const std::array parts = {before, after};
    for (size_t i = 0; i < 2; ++i) {
      const ComparedSide& side = *sides[i];
      amounts_[i] = EstimateOf(side, parts[i], comparison.AmountOf(side, 1), spread.amount[i]);
      shares_[i] = EstimateOf(side, parts[i], Fraction(1, side.whole.period), spread.share[i]);
      const Weight rest{side.whole.samples - parts[i].samples, side.whole.period - parts[i].period};
      rest_shares_[i] = EstimateOf(side, rest, Fraction(1, side.whole.period), 0);
      rests_[i] = comparison.AmountOf(side, rest.period);
    }
    // A side with no samples at all would have had ones like the other's.
    if (amounts_[0].step == 0) amounts_[0].step = amounts_[1].step;
    if (amounts_[1].step == 0) amounts_[1].step = amounts_[0].step;
    loss_variance_ = Squared((MissingPart(sides[0]->counts) - MissingPart(sides[1]->counts)) *
                             std::max(amounts_[0].value, amounts_[1].value));
  }

  double largest_share() const { return std::max(shares_[0].value, shares_[1].value); }
  bool ShareFollowsAmount() const {
    return (shares_[1].value > shares_[0].value) == (amounts_[1].value > amounts_[0].value);
  }

  double ChanceOnAnyMachine() const {
    return ChanceOf(amounts_, PoissonVariance(amounts_),
                    AssumedVariance(amounts_, kMachineSpread) + loss_variance_);
  }

  // It leaves the spread of the runs to ChanceOfShare, in which the machine's part of it cancels.
  double ChanceOnSteadyMachine() const {
    Estimates amounts = amounts_;
    for (Estimate& amount : amounts) amount.run_variance = 0;
    return ChanceOf(amounts, PoissonVariance(amounts) * rest_share(),
                    AssumedVariance(amounts, kFunctionSpread) + loss_variance_);
  }

  // `rest_change` is relative.
  double ChanceOfShare(double spread, double rest_change) const {
    const double share = 1 - rest_share();
    const double sampling =
        PoissonVariance(shares_) * Squared(rest_share()) + PoissonVariance(rest_shares_) * Squared(share);
    const double uneven = kUnevenness * rest_change * share * rest_share();
    return ChanceOf(shares_, sampling, AssumedVariance(shares_, spread * rest_share()) + Squared(uneven));
  }
  double RestChange() const { return Fraction(2 * (rests_[1] - rests_[0]), rests_[0] + rests_[1]); }

 private:
  double rest_share() const { return 1 - (shares_[0].value + shares_[1].value) / 2; }

  Estimates amounts_, shares_, rest_shares_;
  std::array<double, 2> rests_{};  // The amounts of everything else.
  double loss_variance_ = 0;
};

}  // namespace

double RealSamples(const EventDescription& description, const Weight& weight) {
  const uint64_t each = description.period_per_real_sample;
  if (each == 0 || weight.samples <= 0) return weight.samples;
  // The chance that one of the things counted was sampled. Go's allocator divides by the same.
  return weight.samples * -std::expm1(-weight.period / weight.samples / static_cast<double>(each));
}

Comparison::Comparison(ComparedSide before, ComparedSide after, std::optional<Basis> wanted)
    : before_(std::move(before)), after_(std::move(after)), basis_(ChooseBasis(before_, after_, wanted)) {}

double Comparison::AmountOf(const ComparedSide& side, double period) const {
  if (basis_ == Basis::kTotals) return period / side.runs;
  return basis_ == Basis::kRates ? Fraction(period, side.seconds) : PercentOf(period, side.whole.period);
}

Change Comparison::Unjudged(const Weight& before, const Weight& after) const {
  const bool timed = before_.seconds > 0 && after_.seconds > 0;
  Change change{
      .before = AmountOf(before_, before.period),
      .after = AmountOf(after_, after.period),
      .share = PercentOf(after.period, after_.whole.period) - PercentOf(before.period, before_.whole.period),
      .per_second = timed ? after.period / after_.seconds - before.period / before_.seconds : 0,
      .basis = basis_};
  // Against an empty baseline, all that there is counts as 100%.
  const ComparedSide& scale = before_.whole.period > 0 ? before_ : after_;
  change.of_total = PercentOf(change.amount(), AmountOf(scale, scale.whole.period));
  return change;
}

Change Comparison::total() const {
  Change change = Unjudged(before_.whole, after_.whole);
  if (basis_ == Basis::kShares || std::abs(change.of_total) < kSmallestFlaggedPercent) return change;
  const Evidence evidence(*this, before_.whole, after_.whole, spreads_ ? spreads_->OfTotal() : RunSpread());
  change.significant = before_.counts.samples != 0 && evidence.ChanceOnAnyMachine() < kMostFalseAlarms;
  return change;
}

Change Comparison::Of(RowId row, Measure measure, const Weight& before, const Weight& after) const {
  Change change = Unjudged(before, after);
  if (std::abs(change.of_total) < kSmallestFlaggedPercent || before_.counts.samples == 0) return change;
  const Evidence evidence(*this, before, after, spreads_ ? spreads_->Of(row, measure) : RunSpread());
  const double limit = FalseAlarmsFor(evidence.largest_share());
  if (basis_ == Basis::kShares) {
    change.significant = after_.whole.period > 0 && evidence.ChanceOfShare(kFunctionSpread, 0) < limit;
    return change;
  }
  // A change that the machine's speed could explain still counts if the rest of the profile did not share it.
  change.significant = evidence.ChanceOnAnyMachine() < limit ||
                       (evidence.ChanceOnSteadyMachine() < limit && evidence.ShareFollowsAmount() &&
                        evidence.ChanceOfShare(kShareSpread, evidence.RestChange()) <
                            (spreads_ ? 1 : kSecondTestSlack) * limit);
  return change;
}

}  // namespace ptop
