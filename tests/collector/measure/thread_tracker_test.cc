#include "collector/measure/thread_tracker.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <memory>
#include <random>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "collector/measure/wake_events.h"

namespace ptop {
namespace {

constexpr TaskId kTrackedTask{7, 8};
constexpr uint64_t kTrackedMilli = kNanosPerMilli;

class ThreadTrackerTest : public testing::Test, public TrackerProbe {
 protected:
  using Closing = ThreadTracker::Closing;
  using Stack = std::shared_ptr<HeldStack>;

  ThreadTrackerTest() { tracker_.Follow(kTrackedTask, now_, /*on_cpu=*/true); }

  std::optional<SchedTimes> TimesOf(int /*tid*/) override { return kernel_; }
  Sighting Look(TaskId /*task*/, bool /*insist*/) override {
    return {.stack = late_, .from = now_, .until = now_ + 1000};
  }
  std::vector<uint64_t> Throttled(std::span<const CpuQuotas::Waiter> threads, uint64_t /*now*/) override {
    return std::vector<uint64_t>(threads.size(), std::exchange(throttled_, 0));
  }

  void Leave(const Stack& stack, bool preempted = false) {
    if (stack) tracker_.OnSwitchStack(kTrackedTask, now_, stack);
    tracker_.OnSwitch({kTrackedTask.pid, kTrackedTask.tid, now_, /*out=*/true, preempted}, 0);
  }
  void Return(uint64_t nanos) { tracker_.OnSwitch({kTrackedTask.pid, kTrackedTask.tid, now_ += nanos}, 0); }
  void Sleep(uint64_t nanos, const Stack& stack) {
    Leave(stack);
    Return(nanos);
  }
  void Close(Closing closing = Closing::kFinal) { tracker_.Close(now_, closing, credits_); }

  uint64_t NanosOf(ThreadState state, const Stack& stack, bool held_by_quota = false) const {
    uint64_t nanos = 0;
    for (const TimeCredit& credit : credits_) {
      if (credit.wait.state == state && credit.stack == stack && credit.wait.held_by_quota == held_by_quota)
        nanos += credit.nanos;
    }
    return nanos;
  }
  uint64_t Waits() const {
    uint64_t waits = 0;
    for (const TimeCredit& credit : credits_) waits += credit.wait.count;
    return waits;
  }

  uint64_t now_ = kNanosPerSecond;
  SchedTimes kernel_{.turns = 1};
  uint64_t throttled_ = 0;
  const Stack pipe_ = std::make_shared<HeldStack>(), nap_ = std::make_shared<HeldStack>();
  Stack late_;
  ThreadTracker tracker_{*this, kTrackedMilli};
  std::vector<TimeCredit> credits_;
};

TEST_F(ThreadTrackerTest, ShortWaitsNeverTakeALongOnesTime) {
  for (int round = 0; round < 50; ++round) {
    for (int turn = 0; turn < 1000; ++turn) Sleep(3000, turn == 0 ? pipe_ : nullptr);
    Sleep(8 * kTrackedMilli, round % 10 == 5 ? nap_ : nullptr);
    if (round % 7 == 0) Close(Closing::kRoutine);
  }
  Close();
  EXPECT_EQ(NanosOf(ThreadState::kBlocked, pipe_), 150 * kTrackedMilli);
  EXPECT_EQ(NanosOf(ThreadState::kBlocked, nap_), 400 * kTrackedMilli);
  EXPECT_NEAR(Waits(), 50'050, 1000);
  EXPECT_GT(tracker_.EstimatedPercent(), 80);
}

TEST_F(ThreadTrackerTest, ALongWaitWithoutItsStackGetsNoOther) {
  Sleep(200 * kTrackedMilli, nap_);
  Sleep(201 * kTrackedMilli, nullptr);
  Close();
  EXPECT_EQ(NanosOf(ThreadState::kBlocked, nap_), 200 * kTrackedMilli);
  EXPECT_EQ(NanosOf(ThreadState::kBlocked, nullptr), 201 * kTrackedMilli);
}

TEST_F(ThreadTrackerTest, ALateStackCountsOnlyForTheWaitThatOutlastedItsReading) {
  late_ = nap_;
  for (const uint64_t rest : {500, 5000}) {
    Leave(nullptr);
    now_ += 200 * kTrackedMilli;
    ASSERT_EQ(tracker_.Stackless().size(), 1);
    tracker_.TakeStackLate(kTrackedTask.tid);
    Return(rest);
    now_ += 10;
  }
  Close();
  EXPECT_EQ(NanosOf(ThreadState::kBlocked, nullptr), 200 * kTrackedMilli + 500);
  EXPECT_EQ(NanosOf(ThreadState::kBlocked, nap_), 200 * kTrackedMilli + 5000);
}

TEST_F(ThreadTrackerTest, APoorStackIsReadAgainOnce) {
  late_ = nap_;
  Leave(pipe_);
  pipe_->is_poor = true;
  now_ += kNanosPerSecond;
  Close(Closing::kRoutine);
  ASSERT_EQ(tracker_.Stackless().size(), 1);
  tracker_.TakeStackLate(kTrackedTask.tid);
  EXPECT_TRUE(tracker_.Stackless().empty());
  Return(kNanosPerSecond);
  Close();
  EXPECT_EQ(NanosOf(ThreadState::kBlocked, nap_), 2 * kNanosPerSecond);
}

TEST_F(ThreadTrackerTest, AWaitThatGoesOnCountsAtEachRefreshButIsOneWait) {
  Leave(nap_);
  now_ += kNanosPerSecond;
  Close(Closing::kRefresh);
  ASSERT_EQ(credits_.size(), 1);
  EXPECT_EQ(credits_[0].wait.waker, kStillWaiting);
  const auto waker = std::make_shared<HeldWaker>();
  EXPECT_TRUE(tracker_.OnWake(kTrackedTask.tid, now_ + kNanosPerSecond, waker));
  Return(3 * kNanosPerSecond);
  Close();
  EXPECT_EQ(NanosOf(ThreadState::kBlocked, nap_), 2 * kNanosPerSecond);
  EXPECT_EQ(NanosOf(ThreadState::kRunnable, nap_), 2 * kNanosPerSecond);
  EXPECT_EQ(credits_[1].waker, waker);
  EXPECT_EQ(credits_[1].wait.nanos, 2 * kNanosPerSecond);
  EXPECT_EQ(Waits(), 1);
}

TEST_F(ThreadTrackerTest, TheKernelsTotalsSayHowMuchOfAWaitWasForACpu) {
  for (int turn = 0; turn < 1000; ++turn) Sleep(5000, pipe_);
  Sleep(8 * kTrackedMilli, nap_);
  kernel_ = {.running_nanos = 1001 * 1000, .runnable_nanos = 1001 * 2000};
  Close();
  EXPECT_NEAR(NanosOf(ThreadState::kRunning, nullptr), 1001 * 1000, 10);
  EXPECT_NEAR(NanosOf(ThreadState::kRunnable, pipe_), 1000 * 2000, 10);
  EXPECT_NEAR(NanosOf(ThreadState::kBlocked, nap_), 8 * kTrackedMilli - 3000, 10);
}

TEST_F(ThreadTrackerTest, AQuotaIsChargedWithTheLongestWaitsForACpu) {
  Leave(pipe_, /*preempted=*/true);
  Return(50'000);
  Leave(nap_, /*preempted=*/true);
  Return(90 * kTrackedMilli);
  throttled_ = 80 * kTrackedMilli;
  Close();
  EXPECT_EQ(NanosOf(ThreadState::kRunnable, nap_, /*held_by_quota=*/true), 80 * kTrackedMilli);
  EXPECT_EQ(NanosOf(ThreadState::kRunnable, nap_), 10 * kTrackedMilli);
  EXPECT_EQ(NanosOf(ThreadState::kRunnable, pipe_), 50'000);
}

TEST_F(ThreadTrackerTest, NothingCountsAfterAnExit) {
  tracker_.OnTick(kTrackedTask, now_, nap_);
  tracker_.OnExit(kTrackedTask.tid, now_ += 5 * kTrackedMilli);
  Leave(pipe_);
  now_ += kNanosPerSecond;
  Close();
  ASSERT_EQ(credits_.size(), 1);
  EXPECT_EQ(NanosOf(ThreadState::kRunning, nap_), 5 * kTrackedMilli);
}

TEST_F(ThreadTrackerTest, AllOfAThreadsTimeIsCreditedOnceWhateverHappens) {
  std::mt19937_64 random(17);
  const auto length = [&] { return 1 + random() % (uint64_t{1} << random() % 30); };
  const auto sometimes = [&] { return random() % 4 == 0; };
  const uint64_t start = now_;
  for (int turn = 0; turn < 5000; ++turn) {
    now_ += length();
    if (sometimes()) tracker_.OnTick(kTrackedTask, now_, nap_);
    const bool preempted = sometimes();
    Leave(sometimes() ? pipe_ : nullptr, preempted);
    if (sometimes()) Leave(nullptr, preempted);  // Twice.
    if (sometimes()) tracker_.OnLost();
    for (int step = 0; step < 2; ++step) {
      now_ += length();
      kernel_.running_nanos += length();
      kernel_.runnable_nanos += length();
      throttled_ = sometimes() ? length() : 0;
      if (sometimes()) Close(sometimes() ? Closing::kRoutine : Closing::kRefresh);
      if (sometimes()) tracker_.OnWake(kTrackedTask.tid, now_, nullptr);
    }
    Return(length());
  }
  Close();
  uint64_t total = 0;
  for (const TimeCredit& credit : credits_) total += credit.nanos;
  EXPECT_EQ(total, now_ - start);
}

TEST(WakeFilter, LeavesOutTheUnwantedAndStaysShort) {
  EXPECT_EQ(WakeFilter({5, 3, 4, 9}, {7, 30}, 20), "(pid>=3&&pid<=5)||pid==9||pid>30");
  EXPECT_EQ(WakeFilter({}, {7}, std::nullopt), "");
  std::vector<int> many;
  for (int tid = 1000; tid < 9000; tid += 2) many.push_back(tid);
  const std::string filter = WakeFilter(many, {1001}, std::nullopt);
  EXPECT_LT(filter.size(), 1000);
  EXPECT_TRUE(filter.starts_with("pid==1000||(pid>=1002&&")) << filter;
  EXPECT_TRUE(filter.ends_with("8998")) << filter;
}

}  // namespace
}  // namespace ptop
