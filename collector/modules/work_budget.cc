#include "collector/modules/work_budget.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "base/plural.h"
#include "base/safe_text.h"
#include "collector/modules/processes.h"

namespace ptop {
namespace {

struct ChoreLimit {
  double cores;  // In the long run.
  double burst_millis;
};
// The limits for each chore in the daemon. Naming has a larger burst, enough for all of a large machine's
// binaries at the start.
constexpr std::array<ChoreLimit, kChores> kFrugalChoreLimits = {
    {{0.005, 200}, {0.01, 2000}, {0.005, 200}, {0.005, 800}}};

TokenBucket AllowanceFor(size_t chore, bool frugal, bool for_one_process) {
  const auto [cores, burst_millis] = kFrugalChoreLimits[chore];
  return {burst_millis * kNanosPerMilli * (frugal ? 1 : 5) / (for_one_process ? 4 : 1),
          cores * kNanosPerSecond * (frugal ? 1 : 20) / (for_one_process ? 2 : 1)};
}

}  // namespace

WorkBudget::Permit::Permit(TokenBucket* shared, TokenBucket* own, bool granted)
    : shared_(shared), own_(own), granted_(granted), began_(shared ? NowNanos(CLOCK_THREAD_CPUTIME_ID) : 0) {}

WorkBudget::Permit::~Permit() {
  if (shared_ == nullptr) return;
  const auto nanos = static_cast<double>(NowNanos(CLOCK_THREAD_CPUTIME_ID) - began_ + later_nanos_);
  shared_->Spend(nanos);
  own_->Spend(nanos);
}

WorkBudget::WorkBudget(bool live, bool frugal) : live_(live), frugal_(frugal) {
  for (size_t chore = 0; chore < kChores; ++chore)
    shared_.push_back(AllowanceFor(chore, frugal, /*for_one_process=*/false));
}

WorkBudget::Permit WorkBudget::Ask(Process& process, Chore chore) {
  if (!live_) return {nullptr, nullptr, true};
  TokenBucket& shared = shared_[static_cast<size_t>(chore)];
  std::optional<TokenBucket>& own = process.allowances[static_cast<size_t>(chore)];
  if (!own) own = AllowanceFor(static_cast<size_t>(chore), frugal_, /*for_one_process=*/true);
  const uint64_t now = NowNanos();
  if (own->LeftAt(now) <= 0 || shared.LeftAt(now) <= 0) return {nullptr, nullptr, false};
  return {&shared, &*own, true};
}

void WorkBudget::Tally::Add(const Process& process, uint64_t more) {
  if (more == 0) return;
  count += more;
  pid = process.pid;
  name = process.name.text();
}

std::vector<Note> WorkBudget::Notes() const {
  constexpr double kConcernsLittle = 1;
  std::vector<Note> notes;
  if (shed_mappings_.count != 0) {
    notes.emplace_back(
        fmt::format("skipped {} in processes that make too many, last in pid {} ({}); some of their names "
                    "may be missing",
                    Quantity(shed_mappings_.count, "mapping"), shed_mappings_.pid,
                    SafeText(shed_mappings_.name)),
        kConcernsLittle, "shed mappings");
  }
  if (refusals_.count != 0) {
    notes.emplace_back(
        fmt::format("to stay light, put off {} for names, last for pid {} ({}); those names "
                    "are missing",
                    Quantity(refusals_.count, "file read"), refusals_.pid, SafeText(refusals_.name)),
        Note::kUnmeasured, "refused chores");
  }
  return notes;
}

}  // namespace ptop
