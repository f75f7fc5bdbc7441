#include "hists/timeline/moments.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ptop {
namespace {

// A peak's rate is taken this many standard deviations under its count, so that a few samples that fell
// together by chance lose against a longer time.
constexpr double kPeakDeviations = 4;
// The busiest hour of a history need not hold its busiest minute.
constexpr size_t kPeakLeads = 3;

// A G statistic that chance reaches about once in 10^13 tries. A search makes millions.
constexpr double kLeastOddness = 55;
constexpr double kLeastShareRatio = 2;
// What happens this often is part of the rest.
constexpr size_t kUsualOccurrences = 8;
constexpr size_t kMostOddMoments = 20;

// How many samples stand behind a weight. A long wait is one sample, but it was timed and not drawn by
// chance.
double EvidenceIn(const Weight& weight, Unit unit) {
  return unit == Unit::kElapsedNanoseconds ? std::max(weight.samples, weight.period / kTickNanos)
                                           : weight.samples;
}

// The lower end of the Poisson score interval.
double SureRateOf(const Stretch& stretch, Unit unit) {
  const double count = EvidenceIn(stretch.part, unit);
  const double root = std::sqrt(count + kPeakDeviations * kPeakDeviations / 4) - kPeakDeviations / 2;
  return count > 0 ? root * root / count * stretch.part.period / NanosIn(stretch.range) : 0;
}

// A trait's period and that of all samples, in the whole of a search.
struct Background {
  double part = 0;
  double whole = 0;

  double ShareOutside(const Stretch& stretch) const {
    return PercentOf(std::max(part - stretch.part.period, 0.0), whole - stretch.whole) / 100;
  }
};

// The G test of independence between having the trait and lying in the stretch. Zero unless the trait's share
// there is well above its share elsewhere.
double OddnessOf(const Stretch& stretch, const Background& background, Unit unit) {
  const double inside = stretch.part.period / stretch.whole;
  const double outside = background.ShareOutside(stretch);
  if (inside < kLeastShareRatio * outside) return 0;
  const double usual = background.part / background.whole;
  const auto term = [](double share, double expected) {
    return share > 0 && expected > 0 ? share * std::log(share / expected) : 0;
  };
  const auto divergence = [&](double share) { return term(share, usual) + term(1 - share, 1 - usual); };
  const double samples_per_period = EvidenceIn(stretch.part, unit) / stretch.part.period;
  return 2 * samples_per_period *
         (stretch.whole * divergence(inside) + (background.whole - stretch.whole) * divergence(outside));
}

// Without those that are no odder than what the same trait does again and again.
std::vector<Stretch> OddStretches(const RateCurve& part, const RateCurve& whole, TimeRange extent,
                                  Unit unit) {
  std::vector<Stretch> stretches = BestStretches(part, whole, kUsualOccurrences, [&](const Stretch& stretch) {
    const bool has_a_rest = NanosIn(stretch.range) < NanosIn(extent) / 2;
    return has_a_rest ? OddnessOf(stretch, {part.period(), whole.period()}, unit) : 0;
  });
  const double usual = stretches.size() == kUsualOccurrences ? stretches.back().score : 0;
  std::erase_if(stretches,
                [usual](const Stretch& stretch) { return stretch.score < kLeastOddness + 3 * usual; });
  return stretches;
}

struct RankedMoment {
  double rank = 0;
  OddMoment moment;
};

std::vector<RankedMoment> RankedOddMoments(LogGroups& samples, const RateCurve& whole, TimeRange extent,
                                           Unit unit) {
  using enum SampleTrait::Kind;
  std::vector<RankedMoment> moments;
  for (const SampleTrait::Kind kind : {kSelf, kStack, kComm}) {
    for (const LogGroups::Group& group : samples.GroupsBy(kind)) {
      constexpr double kFewestSamples = 4;
      if (group.is_pruned || EvidenceIn(group.weight, unit) < kFewestSamples) continue;
      const RateCurve part = samples.CurveOf(std::span(&group, 1));
      for (const Stretch& stretch : OddStretches(part, whole, extent, unit)) {
        // A phase of the run has more samples than any spike, but it is plain to see without a search.
        const double brevity = std::min(0.1 * NanosIn(extent) / NanosIn(stretch.range), 1.0);
        // Where two say the same, a function says it best.
        moments.push_back({stretch.score * brevity * brevity * (kind == kSelf ? 1 : 0.9),
                           {stretch.range, group.trait, samples.NameOf(group),
                            PercentOf(stretch.part.period, stretch.whole),
                            100 * Background{part.period(), whole.period()}.ShareOutside(stretch)}});
      }
    }
  }
  std::stable_sort(moments.begin(), moments.end(),
                   [](const RankedMoment& a, const RankedMoment& b) { return a.rank > b.rank; });
  return moments;
}

// Each time once, under the trait that says most about it.
std::vector<OddMoment> OddestOf(const std::vector<RankedMoment>& ranked) {
  std::vector<OddMoment> moments;
  for (size_t index = 0; index < ranked.size() && moments.size() < kMostOddMoments; ++index) {
    const TimeRange range = ranked[index].moment.range;
    const auto is_same = [range](const OddMoment& other) {
      return OverlapNanos(range, other.range) > std::max(NanosIn(range), NanosIn(other.range)) / 4;
    };
    if (std::none_of(moments.begin(), moments.end(), is_same)) moments.push_back(ranked[index].moment);
  }
  return moments;
}

}  // namespace

StatusOr<std::optional<Peak>> MomentFinder::PeakOf(uint64_t function) {
  return PeakIn(timeline_.Extent(), {.value = function}, kPeakLeads);
}

std::optional<TimeRange> MomentFinder::LeadTo(TimeRange found, const RateCurve& all, TimeRange searched,
                                              bool is_finest) {
  // A roll-up knows its beginning and how long was sampled. If it had gaps, it reaches into what looks like
  // one.
  found.end_epoch_nanos = all.NextBeginning(found.end_epoch_nanos).value_or(searched.end_epoch_nanos);
  const bool is_worth_it = !is_finest && NanosIn(found) > 2 * timeline_.GrainNanos() &&
                           NanosIn(found) < NanosIn(searched) / 10 * 9;
  return is_worth_it ? std::optional(found) : std::nullopt;
}

StatusOr<std::optional<Peak>> MomentFinder::PeakIn(TimeRange range, SampleTrait trait, size_t leads) {
  if (NanosIn(range) <= 0) return std::nullopt;
  ASSIGN_OR_RETURN(Timeline::Past past, timeline_.PastOf(range));
  const Unit unit = past.store->events()[event_].unit;
  std::vector<std::pair<Peak, std::optional<TimeRange>>> peaks;
  bool pruned = false;
  past.store->VisitLog(event_, query_, [&](const SampleLog& log, const Names& names) {
    LogGroups samples(log, names, query_, range);
    const RateCurve all = samples.CurveOfAll();
    pruned = samples.HasPrunedStacks();
    const RateCurve time(
        std::vector{RateCurve::Piece{range, {.period = static_cast<double>(NanosIn(range))}}});
    const auto score = [unit](const Stretch& stretch) { return SureRateOf(stretch, unit); };
    for (const Stretch& stretch : BestStretches(samples.CurveOf(trait), time, leads, score)) {
      peaks.emplace_back(
          Peak{stretch.range, PercentOf(stretch.part.period, all.PeriodIn(stretch.range)), stretch.score},
          LeadTo(stretch.range, all, range, past.is_finest));
    }
  });
  past.store.reset();
  std::optional<Peak> best;
  for (auto& [peak, lead] : peaks) {
    if (lead) {
      ASSIGN_OR_RETURN(const std::optional<Peak> closer, PeakIn(*lead, trait, 1));
      peak = closer.value_or(peak);
    }
    if (!best || peak.rate > best->rate) best = peak;
  }
  if (best) best->saw_pruned_stacks = pruned;
  return best;
}

StatusOr<std::vector<OddMoment>> MomentFinder::OddMoments() {
  const TimeRange extent = timeline_.Extent();
  ASSIGN_OR_RETURN(const Timeline::Past past, timeline_.PastOf(extent));
  const Unit unit = past.store->events()[event_].unit;
  std::vector<OddMoment> moments;
  past.store->VisitLog(event_, query_, [&](const SampleLog& log, const Names& names) {
    LogGroups samples(log, names, query_, extent);
    const RateCurve all = samples.CurveOfAll();
    moments = OddestOf(RankedOddMoments(samples, all, extent, unit));
    for (OddMoment& moment : moments) moment.lead = LeadTo(moment.range, all, extent, past.is_finest);
  });
  return moments;
}

StatusOr<OddMoment> MomentFinder::Narrowed(OddMoment moment) {
  const std::optional<TimeRange> lead = std::exchange(moment.lead, std::nullopt);
  if (!lead) return moment;
  ASSIGN_OR_RETURN(const std::optional<Peak> peak, PeakIn(*lead, moment.trait, 1));
  if (peak) {
    moment.range = peak->range;
    moment.percent = peak->percent;
  }
  return moment;
}

}  // namespace ptop
