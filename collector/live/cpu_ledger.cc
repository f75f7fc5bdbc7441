#include "collector/live/cpu_ledger.h"

#include <algorithm>
#include <cmath>

#include "base/clock.h"
#include "collector/proc/process_stat.h"

namespace ptop {
namespace {

constexpr uint64_t kLedgerWindowPeriods = 1000;
// Each thread ends in an unfinished period, and the kernel rounds the time of a parent's children to 20 ms.
constexpr uint64_t kLedgerNoisePeriods = 25;
constexpr uint64_t kLedgerNoisePercent = 3;
constexpr double kLedgerNoiseDeviations = 4;

}  // namespace

CpuLedger::CpuLedger(uint64_t nanos_per_sample) : period_(std::max(nanos_per_sample, kNanosPerMilli)) {}

void CpuLedger::Add(const Entry& entry) {
  window_.used_nanos += entry.used_nanos;
  window_.sampled_nanos += entry.sampled_nanos;
  window_.may_be_blind |= entry.may_be_blind;
  if (std::max(window_.used_nanos, window_.sampled_nanos) >= kLedgerWindowPeriods * period_) CloseWindow();
}

void CpuLedger::CloseWindow() {
  closed_cpu_ = cpu_nanos();
  closed_unsampled_ = unsampled_nanos();
  window_ = {};
}

uint64_t CpuLedger::Gap() const {
  const uint64_t gap = Growth(window_.sampled_nanos, window_.used_nanos);
  const uint64_t noise =
      std::max(kLedgerNoisePeriods * period_, window_.used_nanos / 100 * kLedgerNoisePercent);
  return window_.may_be_blind && gap > noise ? gap : 0;
}

uint64_t CpuLedger::Surplus() const {
  const uint64_t surplus = Growth(window_.used_nanos, window_.sampled_nanos);
  const double deviation =
      std::sqrt(static_cast<double>(window_.sampled_nanos) * static_cast<double>(period_));
  return static_cast<double>(surplus) > kLedgerNoiseDeviations * deviation ? surplus : 0;
}

}  // namespace ptop
