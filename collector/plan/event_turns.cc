#include "collector/plan/event_turns.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/clock.h"

namespace ptop {
namespace {

// Primes, so that few loops repeat in step with them. The largest keeps the sample rate bearable at a million
// events a second on every CPU.
constexpr std::array<uint64_t, kMostTurns> kLadderPeriods = {1, 13, 151, 1999};
constexpr size_t kLoneLadderRung = 1;

// Whether sampling at `period` would hit only a few points of a program that repeats every `cycle`: that is,
// if the points drift by less than `drift` cycles for each sample.
bool KeepsInStep(double period, double cycle, double drift) {
  constexpr int kFewMoments = 8;
  const double ratio = std::max(period, cycle) / std::min(period, cycle);
  for (int moments = 1; moments <= kFewMoments; ++moments) {
    if (std::abs(std::remainder(moments * ratio, 1.0)) * moments < drift) return true;
  }
  return false;
}

// Two frequencies whose mean is `nominal`. Each is just far enough from it that, within one turn, samples
// sweep the whole cycle of a program that repeats at `nominal`.
std::array<double, 2> DrawFrequencies(double nominal, double highest, std::mt19937_64& random) {
  constexpr int kMostDraws = 1000;
  const double least_shift = std::min(0.4 / std::sqrt(nominal), 0.1);
  const double drift = std::min(least_shift, 0.04);
  const auto in_step = [&](double frequency) {
    const std::array round_cycles = {1 / nominal, 0.001, 0.004, 0.01, 0.1, 1.0};
    return std::any_of(round_cycles.begin(), round_cycles.end(),
                       [&](double cycle) { return KeepsInStep(1 / frequency, cycle, drift); });
  };
  std::array<double, 2> pair{};
  for (int draw = 0; draw < kMostDraws; ++draw) {
    const double shift = std::uniform_real_distribution(least_shift, 2 * least_shift)(random);
    pair = {nominal * (1 - shift), nominal * (1 + shift)};
    if (pair[1] > highest) pair[1] = nominal * (1 - 1.5 * shift);
    if (!in_step(pair[0]) && !in_step(pair[1])) break;
  }
  std::shuffle(pair.begin(), pair.end(), random);
  return pair;
}

// A clock event gets a period in nanoseconds, not a frequency: any whole frequency would repeat its pattern
// every second.
Pace PaceAt(double frequency, const perf_event_attr& attr) {
  if (IsClockEvent(attr)) return {false, static_cast<uint64_t>(kNanosPerSecond / frequency)};
  return {true, static_cast<uint64_t>(std::max(std::lround(frequency), 1L))};
}

EventTurns TurnsOfTimer(const EventSpec& event, double highest, bool may_alternate, std::mt19937_64& random) {
  const perf_event_attr& attr = event.encodings[0].attr;
  const auto nominal = static_cast<double>(attr.sample_freq);
  // A rate that the user chose is kept to, and only its phase changes.
  const std::array<double, 2> pair =
      event.default_rate ? DrawFrequencies(nominal, highest, random) : std::array{nominal, nominal};
  if (!may_alternate) return {.paces = {PaceAt(pair[0], attr)}};
  return {EventTurns::Kind::kAlternating, {PaceAt(pair[0], attr), PaceAt(pair[1], attr)}};
}

EventTurns TurnsOfBursts(const perf_event_attr& attr, bool may_climb) {
  if (!may_climb) return {.paces = {{false, kLadderPeriods[kLoneLadderRung]}}};
  EventTurns turns{EventTurns::Kind::kLadder};
  for (const uint64_t period : kLadderPeriods) turns.paces.push_back({false, period});
  // A stack dump for each would fill the ring before the reader could wake.
  const bool floods = IsSoftwareEvent(attr, PERF_COUNT_SW_PAGE_FAULTS) ||
                      IsSoftwareEvent(attr, PERF_COUNT_SW_PAGE_FAULTS_MIN);
  turns.current = floods && (attr.sample_type & PERF_SAMPLE_STACK_USER) ? 1 : 0;
  return turns;
}

}  // namespace

std::vector<EventTurns> DrawTurns(const SamplingPlan& plan, bool descriptors_to_spare,
                                  std::mt19937_64& random) {
  std::vector<EventTurns> all(plan.events.size());
  for (size_t index = 0; index < all.size(); ++index) {
    const EventSpec& event = plan.events[index];
    const perf_event_attr& attr = plan.attr(index);
    if (attr.freq) {
      // Only clock events vary. The kernel already keeps changing a hardware counter's period, and a group
      // that is read together cannot be split.
      const bool free = IsClockEvent(attr) && !event.leader_sampling;
      if (MeasuresTime(attr))
        all[index] = TurnsOfTimer(event, static_cast<double>(plan.highest_frequency),
                                  descriptors_to_spare && free, random);
    } else if (plan.FollowsBursts(index)) {
      all[index] = TurnsOfBursts(attr, descriptors_to_spare);
    }
  }
  return all;
}

}  // namespace ptop
