#include "collector/measure/thread_ledger.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/clock.h"

namespace ptop {
namespace {

// Pooled waits are put together by powers of two, between these.
constexpr int kShortestStratumBits = 13;
constexpr int kLoneWaitBits = 27;
// Being preempted by a thread that it has woken is far shorter than being preempted by the timer.
constexpr uint64_t kShortPreemptionNanos = 128'000;
// A thread that only passes messages on waits in other places than one that has worked.
constexpr uint64_t kShortRunNanos = 16'000;
constexpr uint64_t kFindableWaitNanos = 100'000;
constexpr uint64_t kLongRunnableNanos = 500'000;

// How far the kernel's idea of a switch, and of a wake-up, may lie from the time of its record.
constexpr uint64_t kSwitchSkewNanos = 5'000;
constexpr uint64_t kWakeSkewNanos = 200'000;
// The kernel's figures are read a little later than the records, and may be a tick old.
constexpr int64_t kMostCarriedDebt = 20 * kNanosPerMilli;

constexpr uint64_t kStackPatienceNanos = kNanosPerSecond;
constexpr uint64_t kOldestWitnessNanos = 5 * kNanosPerSecond;

// Takes up to `amount` from items: the same from each of their entries, as far as their room goes.
template <typename Item, typename RoomOf, typename TakeFrom>
uint64_t TakeEvenly(uint64_t amount, std::vector<Item*> items, RoomOf room_of, TakeFrom take) {
  std::ranges::sort(items, {}, [&](const Item* item) { return room_of(*item) / item->entries; });
  uint64_t entries = 0, taken = 0;
  for (const Item* const item : items) entries += item->entries;
  for (Item* const item : items) {
    const double fair = static_cast<double>(amount - taken) * item->entries / entries;
    const uint64_t part = std::min({room_of(*item), static_cast<uint64_t>(fair), amount - taken});
    take(*item, part);
    taken += part;
    entries -= item->entries;
  }
  return taken;
}

// Hands out a total by sizes, to the last nanosecond.
class Portions {
 public:
  explicit Portions(uint64_t total) : left_(total) {}
  void Expect(uint64_t size) { sizes_ += size; }
  uint64_t Take(uint64_t size) {
    const auto part = size == sizes_ ? left_ : static_cast<uint64_t>(1.0 * left_ * size / sizes_);
    sizes_ -= size;
    left_ -= part;
    return part;
  }

 private:
  uint64_t left_;
  uint64_t sizes_ = 0;
};

// Each distinct count splits stacks in the store, so only its first three bits are kept.
uint32_t CoarseCount(uint64_t count) {
  const auto capped = static_cast<uint32_t>(std::min<uint64_t>(count, UINT32_MAX));
  const int dropped = std::max(static_cast<int>(std::bit_width(capped)) - 3, 0);
  return capped >> dropped << dropped;
}

}  // namespace

void ThreadLedger::AddTick(std::shared_ptr<HeldStack> stack, uint64_t time) {
  running_.witnesses.push_back({.end = time, .stack = std::move(stack)});
}

ThreadLedger::Stratum& ThreadLedger::StratumOf(const Absence& absence) {
  const bool is_part = absence.goes_on || absence.earlier_blocked + absence.earlier_runnable != 0;
  if (is_part || (absence.blocked + absence.runnable) >> kLoneWaitBits != 0)
    return lone_.emplace_back(Stratum{.preempted = absence.preempted});
  static_assert(2 * (kLoneWaitBits - kShortestStratumBits + 2) <= kPooledStrata);
  const size_t length = 1 + std::bit_width(absence.blocked >> kShortestStratumBits);
  uint8_t& place = places_[absence.preempted ? absence.runnable >= kShortPreemptionNanos
                                             : 2 * length + (absence.run_before >= kShortRunNanos)];
  if (place == 0) {
    pooled_.push_back({.preempted = absence.preempted});
    place = pooled_.size();
  }
  return pooled_[place - 1];
}

void ThreadLedger::Add(Absence&& absence) {
  const size_t lone_before = lone_.size();
  Stratum& stratum = StratumOf(absence);
  ++stratum.entries;
  stratum.fresh.count += absence.earlier_blocked + absence.earlier_runnable == 0;
  stratum.fresh.blocked += absence.blocked;
  stratum.fresh.runnable += absence.runnable;
  if (!absence.goes_on) {
    if (!absence.wake_is_known) stratum.unsplit_nanos += absence.blocked;
    ended_runnable_ += absence.earlier_runnable + absence.runnable;
    activity_.sleeps += !absence.preempted;
  }
  if (!absence.stack && absence.blocked >= kFindableWaitNanos) activity_.findable_nanos += absence.blocked;
  if (absence.runnable >= kLongRunnableNanos) activity_.long_runnable_nanos += absence.runnable;
  if (absence.stack || lone_.size() != lone_before) stratum.witnesses.push_back(std::move(absence));
}

std::vector<ThreadLedger::Stratum*> ThreadLedger::FreshStrata() {
  std::vector<Stratum*> strata;
  for (std::vector<Stratum>* const kind : {&pooled_, &lone_}) {
    for (Stratum& stratum : *kind) {
      if (stratum.entries != 0) strata.push_back(&stratum);
    }
  }
  return strata;
}

// It only moves time from one state to another, so their sum stays the elapsed time.
void ThreadLedger::SquareWithKernel(const std::optional<SchedTimes>& kernel,
                                    const std::vector<Stratum*>& strata) {
  uint64_t entries = 0;
  for (const Stratum* const stratum : strata) entries += stratum->entries;
  if (kernel && kernel_ && kernel->running_nanos != 0) {
    const auto running =
        static_cast<int64_t>(kernel->running_nanos - kernel_->running_nanos - running_.fresh.running);
    const auto runnable =
        static_cast<int64_t>(kernel->runnable_nanos - kernel_->runnable_nanos - ended_runnable_);
    running_debt_ += running;
    runnable_debt_ += runnable;
    running_debt_each_ = static_cast<double>(running) / (entries + 1.0);
    runnable_debt_each_ = static_cast<double>(runnable) / (entries + 1.0);
  } else {
    running_debt_ += static_cast<int64_t>(running_debt_each_ * entries);
    runnable_debt_ += static_cast<int64_t>(runnable_debt_each_ * entries);
  }
  kernel_ = kernel;
  ended_runnable_ = 0;

  // Gives how much it moved. Running time is the thread's, and the rest the stratum's.
  const auto move = [&](int64_t amount, uint64_t Sums::*from, uint64_t Sums::*to, auto limit_of) -> int64_t {
    if (amount <= 0) return 0;
    return TakeEvenly(
        amount, strata, [&](const Stratum& of) { return std::min<uint64_t>(of.fresh.*from, limit_of(of)); },
        [&](Stratum& of, uint64_t part) {
          of.fresh.*from -= part;
          (to == &Sums::running ? running_ : of).fresh.*to += part;
        });
  };
  const auto skew = [](const Stratum& of) { return of.entries * kSwitchSkewNanos; };
  runnable_debt_ -= move(runnable_debt_, &Sums::blocked, &Sums::runnable,
                         [&](const Stratum& of) { return std::max(of.unsplit_nanos, skew(of)); });
  runnable_debt_ += move(-runnable_debt_, &Sums::runnable, &Sums::blocked,
                         [](const Stratum& of) { return of.preempted ? 0 : of.entries * kWakeSkewNanos; });
  const int64_t switching =
      move(std::min(-runnable_debt_, running_debt_), &Sums::runnable, &Sums::running, skew);
  runnable_debt_ += switching;
  running_debt_ -= switching;
  running_debt_ -= move(running_debt_, &Sums::blocked, &Sums::running, skew);
  for (int64_t* const debt : {&running_debt_, &runnable_debt_})
    *debt = std::clamp(*debt, -kMostCarriedDebt, kMostCarriedDebt);
}

// The kernel does not say which waits a quota caused, so the longest are taken for those. It counts the time
// when the quota is renewed, which may be just before a Close that the wait outlasts.
void ThreadLedger::ChargeQuota(uint64_t throttled_nanos, std::vector<Stratum*> strata) {
  uint64_t left = throttled_nanos + unused_throttled_;
  if (left == 0) return;
  std::ranges::sort(strata, std::greater(),
                    [](const Stratum* of) { return of->fresh.runnable / of->entries; });
  for (Stratum* const stratum : strata) {
    stratum->fresh.held = std::min(stratum->fresh.runnable, left);
    stratum->fresh.runnable -= stratum->fresh.held;
    left -= stratum->fresh.held;
  }
  unused_throttled_ = std::min(left, throttled_nanos);
}

void ThreadLedger::CreditWitnesses(Stratum& stratum, std::vector<TimeCredit>& credits) const {
  const Sums sums = std::exchange(stratum.owed, {});
  const uint64_t usual_runnable = (sums.runnable + sums.held) / std::max<uint64_t>(sums.count, 1);
  const auto runnable_of = [&](const Absence& of) {
    return 1 + (of.wake_is_known ? of.runnable : usual_runnable);
  };
  Portions running(sums.running), blocked(sums.blocked), runnable(sums.runnable), held(sums.held);
  for (const Absence& witness : stratum.witnesses) {
    running.Expect(1);
    blocked.Expect(1 + witness.blocked);
    runnable.Expect(runnable_of(witness));
    held.Expect(runnable_of(witness));
  }
  uint64_t waits = sums.count;
  size_t witnesses_left = stratum.witnesses.size();
  for (const Absence& witness : stratum.witnesses) {
    uint32_t count = CoarseCount(waits / witnesses_left--);
    waits -= count;
    // A wait is counted once, with the first of its states.
    const auto credit = [&](uint64_t nanos, uint64_t end, SampledWait wait) {
      if (nanos == 0) return;
      wait.count = std::exchange(count, 0);
      credits.push_back({task_.pid, task_.tid, end, nanos, wait, witness.stack,
                         wait.state == ThreadState::kBlocked ? witness.waker : nullptr});
    };
    credit(running.Take(1), witness.end, {.state = ThreadState::kRunning});
    const bool still_blocked = witness.goes_on && witness.runnable == 0;
    credit(blocked.Take(1 + witness.blocked), witness.end - witness.runnable,
           {.state = ThreadState::kBlocked,
            .nanos = witness.earlier_blocked + witness.blocked,
            .waker = still_blocked ? kStillWaiting : kWakerNotSampled});
    SampledWait starved{.state = ThreadState::kRunnable,
                        .held_by_quota = true,
                        .nanos = witness.earlier_runnable + witness.runnable};
    credit(held.Take(runnable_of(witness)), witness.end, starved);
    starved.held_by_quota = false;
    // Most of it may have been the quota's.
    if (sums.held > sums.runnable) starved.nanos = 0;
    credit(runnable.Take(runnable_of(witness)), witness.end, starved);
  }
  stratum.owed.count = waits;
}

void ThreadLedger::Share(Stratum& stratum, const Closing& closing, Outcome& outcome,
                         std::vector<TimeCredit>& credits) {
  if (stratum.owed.nanos() == 0) stratum.owed_since = closing.now;
  const Sums fresh = std::exchange(stratum.fresh, {});
  for (const auto sum : {&Sums::count, &Sums::running, &Sums::blocked, &Sums::runnable, &Sums::held})
    stratum.owed.*sum += fresh.*sum;
  outcome.nanos += fresh.nanos();
  if (!stratum.preempted) outcome.wake_delay_nanos += fresh.runnable;
  if (stratum.witnesses.size() < stratum.entries)
    outcome.estimated_nanos += fresh.nanos() - fresh.nanos() / stratum.entries * stratum.witnesses.size();
  stratum.entries = stratum.unsplit_nanos = 0;

  if (stratum.last_witness && stratum.last_witness->end + kOldestWitnessNanos < closing.now)
    stratum.last_witness.reset();
  if (!stratum.witnesses.empty()) {
    stratum.last_witness = stratum.witnesses.back();
  } else if (stratum.owed.nanos() != 0 &&
             (closing.final || stratum.owed_since + kStackPatienceNanos <= closing.now)) {
    stratum.witnesses.push_back(stratum.last_witness.value_or(Absence()));
    stratum.witnesses.back().end = closing.now;
  } else {
    return;
  }
  CreditWitnesses(stratum, credits);
  stratum.witnesses = std::vector<Absence>();
}

ThreadLedger::Outcome ThreadLedger::Close(const Closing& closing, std::vector<TimeCredit>& credits) {
  const std::vector<Stratum*> strata = FreshStrata();
  SquareWithKernel(closing.kernel, strata);
  ChargeQuota(closing.throttled_nanos, strata);
  Outcome outcome;
  Share(running_, closing, outcome, credits);
  for (Stratum& stratum : pooled_) Share(stratum, closing, outcome, credits);
  for (Stratum& stratum : lone_) Share(stratum, closing, outcome, credits);
  lone_ = std::vector<Stratum>();
  activity_ = {};
  return outcome;
}

bool ThreadLedger::settled() const {
  return running_.owed.nanos() == 0 &&
         std::ranges::all_of(pooled_, [](const Stratum& stratum) { return stratum.owed.nanos() == 0; });
}

}  // namespace ptop
