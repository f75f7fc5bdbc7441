#include "collector/live/period_ladder.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"

namespace ptop {
namespace {

constexpr uint64_t kLadderCalmNanos = 2 * kNanosPerSecond;
constexpr uint64_t kFewestMissedEvents = 200;
constexpr uint64_t kToleratedMissedPercent = 3;

}  // namespace

PeriodLadder::PeriodLadder(std::vector<uint64_t> periods, size_t rung, uint64_t budget, const Reading& first)
    : periods_(std::move(periods)),
      rung_(rung),
      budget_(static_cast<double>(budget)),
      allowance_(BurstAllowance()),
      window_start_(first),
      latest_(first) {}

double PeriodLadder::BurstAllowance() const { return budget_ / 4; }

void PeriodLadder::Add(const Reading& reading) {
  const Reading before = std::exchange(latest_, reading);
  const double seconds = static_cast<double>(reading.now - before.now) / kNanosPerSecond;
  allowance_ =
      std::min(allowance_ + seconds * budget_ - static_cast<double>(reading.samples - before.samples),
               BurstAllowance());
  // Losses fall on the bursts alone, so a period that cannot hold one is not tried again.
  const bool lost = reading.lost != before.lost;
  if (lost) lowest_rung_ = 1;
  undercounts_ |= Misses(rung_);
  if ((lost || allowance_ < 0) && rung_ + 1 < periods_.size()) {
    // A long period would pass over short-lived tasks altogether.
    if (rung_ == 0 || !Misses(rung_ + 1)) return StepTo(rung_ + 1);
    undercounts_ = true;
    allowance_ = 0;
  }
  if (rung_ > 1 && Misses(rung_)) return StepTo(rung_ - 1);
  if (reading.now - window_start_.now >= kLadderCalmNanos) StepTo(LowerRungWouldDo() ? rung_ - 1 : rung_);
}

bool PeriodLadder::Misses(size_t rung) const {
  const uint64_t events = (latest_.samples - window_start_.samples) * periods_[rung_];
  const uint64_t turnover = latest_.turnover - std::min(latest_.turnover, window_start_.turnover);
  // A task's birth and its end are two, and it leaves half a period behind.
  const uint64_t missed = turnover * (periods_[rung] - 1) / 4;
  return missed > std::max(kFewestMissedEvents, events * kToleratedMissedPercent / 100);
}

bool PeriodLadder::LowerRungWouldDo() const {
  if (rung_ <= lowest_rung_) return false;
  const uint64_t samples = (latest_.samples - window_start_.samples) * periods_[rung_] / periods_[rung_ - 1];
  // Sampling every event is safe only if they could all come at once.
  return static_cast<double>(samples) <= (rung_ == 1 ? BurstAllowance() / 8 : budget_ / 2);
}

void PeriodLadder::StepTo(size_t rung) {
  if (rung != rung_) allowance_ = BurstAllowance();
  rung_ = rung;
  window_start_ = latest_;
}

}  // namespace ptop
