#include "collector/live/cpu_ledger.h"

#include <gtest/gtest.h>

#include "base/clock.h"

namespace ptop {
namespace {

CpuLedger::Entry LedgerMillis(uint64_t used, uint64_t sampled, bool may_be_blind = true) {
  return {used * kNanosPerMilli, sampled * kNanosPerMilli, may_be_blind};
}

TEST(CpuLedgerTest, NoiseNeverAddsUp) {
  CpuLedger ledger(kNanosPerMilli);
  for (int reading = 0; reading < 1000; ++reading)
    ledger.Add(LedgerMillis(500, reading % 3 == 0 ? 508 : 490));
  EXPECT_EQ(ledger.unsampled_nanos(), 0U);
  EXPECT_EQ(ledger.cpu_nanos(), 500 * kNanosPerSecond);
}

TEST(CpuLedgerTest, AGapCountsWholeEvenAfterALongCalm) {
  CpuLedger ledger(kNanosPerMilli);
  for (int second = 0; second < 1000; ++second) ledger.Add(LedgerMillis(1000, 1000));
  ledger.Add(LedgerMillis(600, 20));
  EXPECT_EQ(ledger.unsampled_nanos(), 580 * kNanosPerMilli);
}

TEST(CpuLedgerTest, AGapNeedsACause) {
  CpuLedger ledger(kNanosPerMilli);
  ledger.Add(LedgerMillis(1000, 800, false));
  EXPECT_EQ(ledger.unsampled_nanos(), 0U);
}

TEST(CpuLedgerTest, SamplesMakeUpForWhatTheMeterMissed) {
  CpuLedger ledger(kNanosPerMilli);
  ledger.Add(LedgerMillis(100, 900));
  EXPECT_EQ(ledger.cpu_nanos(), 900 * kNanosPerMilli);
}

}  // namespace
}  // namespace ptop
