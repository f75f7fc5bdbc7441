#include "collector/live/pacer.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"

namespace ptop {
namespace {

constexpr uint64_t kShortestTurnNanos = 250 * kNanosPerMilli;
constexpr uint64_t kLongestTurnNanos = 1000 * kNanosPerMilli;
// A change of turn visits each copy of an event, in a few microseconds.
constexpr uint64_t kTurnNanosPerCopy = 2 * kNanosPerMilli;

}  // namespace

void Pacer::Step(uint64_t now) {
  if (now >= next_change_) Alternate(now);
  for (size_t event = 0; event < events_.turns().size(); ++event) {
    if (events_.turns()[event].kind == EventTurns::Kind::kLadder) Climb(event, now);
  }
}

void Pacer::Alternate(uint64_t now) {
  for (size_t event = 0; event < events_.turns().size() && next_change_ != 0; ++event) {
    const EventTurns& turns = events_.turns()[event];
    if (turns.kind == EventTurns::Kind::kAlternating) events_.SetTurn(event, 1 - turns.current);
  }
  next_change_ = now + std::uniform_int_distribution(kShortestTurnNanos, kLongestTurnNanos)(random_) +
                 events_.CopiesOfAnEvent() * kTurnNanosPerCopy;
}

void Pacer::Climb(size_t event, uint64_t now) {
  const PeriodLadder::Reading reading{now, events_.reader().tallies()[event].seen,
                                      events_.reader().lost_records(RingKind::kSamples),
                                      events_.samples_per_cpu() ? 0 : events_.turnover()};
  const auto found = ladders_.find(event);
  if (found != ladders_.end()) {
    found->second.Add(reading);
    return events_.SetTurn(event, found->second.rung());
  }
  const EventTurns& turns = events_.turns()[event];
  std::vector<uint64_t> periods(turns.paces.size());
  std::transform(turns.paces.begin(), turns.paces.end(), periods.begin(),
                 [](Pace pace) { return pace.value; });
  ladders_.emplace(event,
                   PeriodLadder(std::move(periods), turns.current, events_.plan().burst_budget, reading));
}

bool Pacer::undercounts() const {
  return std::any_of(ladders_.begin(), ladders_.end(),
                     [](const auto& entry) { return entry.second.undercounts(); });
}

}  // namespace ptop
