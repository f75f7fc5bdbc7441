#include "collector/measure/stall_watch.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <string>

#include "base/clock.h"

namespace ptop {
namespace {

constexpr uint64_t kStallSamplePeriod = 20 * kNanosPerMilli;
constexpr uint64_t kBusyPlace = 0x1000;

// Threads that all do as the test says, a millisecond at a time, under a daemon's samples and looks.
class StalledThreads : public testing::Test, ThreadProbe, ElapsedTimeSink {
 protected:
  void Run(int millis) { Pass('R', /*runs=*/true, millis); }
  void Starve(int millis) { Pass('R', /*runs=*/false, millis); }
  void Block(int millis, uint64_t place, char state = 'S') {
    place_ = place;
    Pass(state, /*runs=*/false, millis);
  }
  void Exit() { watch_.OnExit({.pid = 1, .tid = 1, .time = now_}); }
  std::vector<Note> Settle() { return watch_.Settle(now_, /*last=*/false); }
  double Millis(ThreadState state, uint64_t place) {
    Settle();
    return static_cast<double>(nanos_[{state, place}]) / kNanosPerMilli;
  }
  bool SawNone() {
    Settle();
    return nanos_.empty();
  }

  int threads_ = 1;
  bool may_read_ = true;
  bool is_kernels_ = false;
  int reads_ = 0;
  uint32_t waits_ = 0;

 private:
  void Pass(char state, bool runs, int millis) {
    state_ = state;
    if (runs && !ran_) {
      ++times_.turns;
      times_.runnable_nanos += std::exchange(waited_, 0);
    }
    ran_ = runs;
    for (; millis > 0; --millis) {
      now_ += kNanosPerMilli;
      if (state == 'R') (runs ? times_.running_nanos : waited_) += kNanosPerMilli;
      for (int tid = 1; runs && times_.running_nanos % kStallSamplePeriod == 0 && tid <= threads_; ++tid)
        watch_.OnSample(
            {.ip = {kBusyPlace}, .pid = 1, .tid = tid, .time = now_, .period = kStallSamplePeriod});
      if (now_ % (500 * kNanosPerMilli) == 0) watch_.Look(now_);
    }
  }

  std::optional<SchedTimes> Times(int /*tid*/) override { return ++reads_, times_; }
  char State(int /*tid*/) override { return ++reads_, state_; }
  bool MayReadStack(int /*tid*/) override { return may_read_; }
  std::optional<BlockedStack> Stack(TaskId task) override {
    if (state_ == 'R' || !may_read_ || is_kernels_) return std::nullopt;
    SampleRecord sample{.ip = {place_}, .pid = task.pid, .tid = task.tid};
    sample.blocked_turn = times_.turns;
    return BlockedStack{OwnedSample(sample), {}};
  }
  void Hold(const SampleRecord& sample, HeldStack& stack) override { stack.instruction = {sample.ip.value}; }
  void HoldWaker(const SampleRecord& /*sample*/, HeldWaker& /*waker*/) override {}
  void Credit(const TimeCredit& credit) override {
    EXPECT_EQ(credit.event, 1u);
    nanos_[{credit.wait.state, credit.stack->instruction.value}] += credit.nanos;
    waits_ += credit.wait.count;
  }

  StallWatch watch_{*this, *this, {.stall_event = 1}};
  uint64_t now_ = 100 * kNanosPerSecond;
  SchedTimes times_;
  uint64_t waited_ = 0;
  char state_ = 'S';
  bool ran_ = false;
  uint64_t place_ = 0;
  std::map<std::pair<ThreadState, uint64_t>, uint64_t> nanos_;
};

TEST_F(StalledThreads, AStallHasItsLengthAndItsOwnStackWhereverTheLooksFall) {
  for (int place = 1; place <= 20; ++place) {
    Run(300 + 37 * place);
    Block(1100, place);
    Run(100);
    EXPECT_NEAR(Millis(ThreadState::kBlocked, place), 1100, 30) << place;
  }
  EXPECT_EQ(waits_, 20u);
}

TEST_F(StalledThreads, ShorterWaitsAreNoneEvenBackToBack) {
  for (int wait = 0; wait < 20; ++wait) {
    Run(200 + 13 * wait);
    Block(900, 1);
  }
  for (int wait = 0; wait < 30; ++wait) {
    Run(1);
    Block(300, 2);
  }
  EXPECT_TRUE(SawNone());
}

TEST_F(StalledThreads, ALittleWorkAfterABurstIsStillRecentlyBusy) {
  Run(140);
  for (int wait = 0; wait < 3; ++wait) {
    Block(800, 1);
    Run(20);
  }
  Block(3000, 2);
  Run(100);
  EXPECT_NEAR(Millis(ThreadState::kBlocked, 2), 3000, 260);
}

TEST_F(StalledThreads, BusyAndIdleThreadsCostNoReads) {
  for (int wait = 0; wait < 10; ++wait) {
    Run(20);
    Block(3000, 1);
  }
  Run(5000);
  EXPECT_TRUE(SawNone());
  EXPECT_EQ(reads_, 0);
}

TEST_F(StalledThreads, TwoWaitsWithNoSampleBetweenKeepTheirOwnStacks) {
  Run(1000);
  Block(2250, 1);
  Run(1);
  Block(3000, 2);
  Run(100);
  EXPECT_NEAR(Millis(ThreadState::kBlocked, 1), 2250, 260);
  EXPECT_NEAR(Millis(ThreadState::kBlocked, 2), 3000, 280);
}

TEST_F(StalledThreads, OneThatGoesOnIsCreditedAsItGoesAndEndsWithItsThread) {
  Run(1000);
  Block(4000, 1);
  EXPECT_NEAR(Millis(ThreadState::kBlocked, 1), 4000, 30);
  Block(2200, 1);
  Exit();
  Block(2000, 1);
  EXPECT_NEAR(Millis(ThreadState::kBlocked, 1), 6200, 30);
  EXPECT_EQ(waits_, 1u);
}

TEST_F(StalledThreads, ARestIsKeptForAMinuteAndADiskWaitForGood) {
  Run(1000);
  Block(100'000, 1);
  Run(1000);
  Block(100'000, 2, 'D');
  EXPECT_NEAR(Millis(ThreadState::kBlocked, 1), 60'000, 500);
  EXPECT_NEAR(Millis(ThreadState::kBlocked, 2), 100'000, 30);
}

TEST_F(StalledThreads, AStarvedThreadIsRunnableWhereItLastRan) {
  Run(1100);
  Starve(3000);
  Run(1000);
  EXPECT_NEAR(Millis(ThreadState::kRunnable, kBusyPlace), 3000, 30);
}

TEST_F(StalledThreads, CrumbsOfCpuTimeDoNotEndStarvation) {
  Run(1000);
  for (int crumb = 0; crumb < 50; ++crumb) {
    Starve(196);
    Run(4);
  }
  Run(1000);
  EXPECT_NEAR(Millis(ThreadState::kRunnable, kBusyPlace), 9800, 500);
}

TEST_F(StalledThreads, AFairShareOfABusyCpuIsNone) {
  for (int turn = 0; turn < 500; ++turn) {
    Run(4);
    Starve(16);
  }
  EXPECT_TRUE(SawNone());
}

TEST_F(StalledThreads, OneThatMayNotBeInspectedKeepsItsTime) {
  may_read_ = false;
  Run(1000);
  Block(2000, 1);
  EXPECT_NEAR(Millis(ThreadState::kBlocked, 0), 2000, 30);
}

TEST_F(StalledThreads, TheKernelsWorkersOnlyRest) {
  is_kernels_ = true;
  Run(1000);
  Block(3000, 1, 'I');
  EXPECT_TRUE(SawNone());
}

TEST_F(StalledThreads, ThosePastTheLimitAreCounted) {
  threads_ = 100;
  Run(1000);
  Block(2000, 1);
  EXPECT_THAT(Settle(),
              testing::ElementsAre(testing::Field(&Note::text, testing::HasSubstr("of 36 threads"))));
  EXPECT_EQ(waits_, 64u);
}

}  // namespace
}  // namespace ptop
