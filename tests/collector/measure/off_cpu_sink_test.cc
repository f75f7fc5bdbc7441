#include "collector/measure/off_cpu_sink.h"

#include <gmock/gmock.h>

#include <map>
#include <string>

#include "base/clock.h"

namespace ptop {
namespace {

using testing::ElementsAre;
using testing::Pair;

// A stack's bytes stand for its name.
class OffCpuSinkTest : public testing::Test, public RecordSink {
 protected:
  void OnSample(const SampleRecord& sample) override {
    nanos_[std::string(sample.root_label.empty() ? AsText(sample.user_stack) : sample.root_label)] +=
        sample.period;
    last_ip_ = sample.ip.value;
  }

  void Leave(std::string stack, bool preempted = false) {
    if (!stack.empty()) sink_.OnSample({.pid = 1, .tid = 1, .time = now_, .user_stack = AsBytes(stack)});
    stack.assign(stack.size(), '?');
    sink_.OnSwitch({1, 1, now_, true, preempted});
  }
  void ReturnAfter(uint64_t nanos) { sink_.OnSwitch({1, 1, now_ += nanos, false}); }
  void Block(const std::string& stack, uint64_t nanos) {
    Leave(stack);
    ReturnAfter(nanos);
    now_ += 1000;
  }

  OffCpuSink sink_{*this, [](int) { return std::vector<uint64_t>{0xf00, 0xba5}; }};
  std::map<std::string, uint64_t> nanos_;
  uint64_t last_ip_ = 0;
  uint64_t now_ = 1;
};

TEST_F(OffCpuSinkTest, BlockingCountsAndPreemptionDoesNot) {
  Block("read", 500);
  Leave("spin", true);
  ReturnAfter(9000);
  Block("read", 200);
  EXPECT_THAT(nanos_, ElementsAre(Pair("read", 700)));
}

TEST_F(OffCpuSinkTest, AThreadThatStaysBlockedIsCreditedAsItGoesAndOnlyOnce) {
  Leave("lock");
  sink_.Credit(now_ + kNanosPerSecond, false);
  EXPECT_EQ(nanos_["lock"], kNanosPerSecond);
  ReturnAfter(3 * kNanosPerSecond);
  Leave("lock");
  sink_.Credit(now_ + 5, true);
  EXPECT_EQ(nanos_["lock"], 3 * kNanosPerSecond + 5);
}

TEST_F(OffCpuSinkTest, AThreadBlockedBeforeAttachHasItsKernelStack) {
  sink_.AddAlreadyBlocked({1, 1}, now_);
  sink_.Credit(now_ + kNanosPerSecond, true);
  EXPECT_THAT(nanos_, ElementsAre(Pair(kBlockedBeforeAttach, kNanosPerSecond)));
  EXPECT_EQ(last_ip_, 0xf00U);
}

TEST_F(OffCpuSinkTest, AThreadThatBlockedJustAfterAttachKeepsItsOwnStack) {
  sink_.AddAlreadyBlocked({1, 1}, now_);
  now_ += 100;
  Block("read", 500);
  EXPECT_THAT(nanos_, ElementsAre(Pair("read", 500)));
}

TEST_F(OffCpuSinkTest, AThreadThatExitedIsNotBlocked) {
  sink_.OnExit({.pid = 1, .tid = 1, .time = now_});
  sink_.Credit(now_, false);
  sink_.Credit(now_, false);
  Leave("exit");
  sink_.Credit(now_ + kNanosPerSecond, true);
  EXPECT_THAT(nanos_, testing::IsEmpty());
}

TEST_F(OffCpuSinkTest, WithFewStacksTheTotalIsExactAndTheSharesAreNear) {
  constexpr int kRounds = 20'000;
  for (int round = 0; round < kRounds; ++round) {
    const bool sampled = round % 500 < 25;
    Block(sampled ? "brief" : "", 1000);
    Block(sampled ? "longer" : "", 9000);
    if (round % 7000 == 0) sink_.Credit(now_, false);
  }
  sink_.Credit(now_, true);
  EXPECT_EQ(nanos_["brief"] + nanos_["longer"] + nanos_[std::string(kStackNotSampled)], kRounds * 10'000U);
  EXPECT_NEAR(nanos_["brief"] / (kRounds * 100.0), 10, 1);
  EXPECT_NEAR(nanos_["longer"] / (kRounds * 100.0), 90, 4);
  EXPECT_NEAR(sink_.EstimatedPercent(), 95, 0.1);
}

TEST_F(OffCpuSinkTest, ALongBlockIsNeverGivenAnotherBlocksStack) {
  Block("", kNanosPerSecond);
  Block("read", 1000);
  EXPECT_THAT(nanos_, ElementsAre(Pair(kStackNotSampled, kNanosPerSecond), Pair("read", 1000)));
}

}  // namespace
}  // namespace ptop
