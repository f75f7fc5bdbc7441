#include <gmock/gmock.h>

#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "tests/support/made_up_samples.h"
#include "ui/view/browser.h"

namespace ptop {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// One second of a server's threads.
class WaitViews : public testing::Test {
 protected:
  static ViewOptions Options() {
    ViewOptions options{.columns = {.live = true}};
    options.query = QueryOf(options.columns);
    return options;
  }

  void Add(int tid, std::string_view stack, uint64_t millis, Wait wait) {
    source_.Add(stack, 1,
                {.comm = "worker", .tid = tid, .period = millis * kNanosPerMilli, .context = {.wait = wait}});
  }
  Wait Blocked(uint32_t count, uint32_t micros, std::string_view waker, std::string_view waker_stack = "") {
    Names& names = source_.store().names();
    return {ThreadState::kBlocked, count, micros, names.Intern(waker), names.Intern(waker_stack)};
  }
  void AddSleepers() {
    for (const int tid : {21, 22})
      Add(tid, "spare;libc.so.6!pause;[kernel]!sys_pause", 1000, Blocked(1, 1'000'000, kStillWaiting));
  }
  void AddWorker() {
    constexpr std::string_view kLock =
        "serve;libc.so.6!pthread_mutex_lock;libc.so.6!__lll_lock_wait;[kernel]!futex_wait";
    Add(20, kLock, 400, Blocked(4, 150'000, "commit", "writer;main;commit;pthread_mutex_unlock"));
    Add(20, kLock, 200, Blocked(64, 4000, kWokenByTimer));
    Add(20, "serve;[waiting for a CPU]", 300, {.state = ThreadState::kRunnable});
    Add(20, "serve;libc.so.6!write;[kernel]!copy", 100, {.state = ThreadState::kRunning});
  }

  std::string Show(const std::vector<int>& keys = {}) {
    if (!model_) {
      source_.store().EndInterval(1);
      browser_.emplace(model_.emplace(source_, Options()));
    }
    browser_->Draw({110, 24});
    for (const int key : keys) browser_->Press({key});
    return TextOf(browser_->Draw({110, 24}));
  }

  MadeUpSamples source_{{.query = Options().query},
                        {{.name = "wall", .unit = Unit::kElapsedNanoseconds, .has_stacks = true}}};
  std::optional<ViewModel> model_;
  std::optional<Browser> browser_;
};

TEST_F(WaitViews, SelfIsTheCallThatBlockedAndHidingTheKernelLosesNoTime) {
  AddWorker();
  EXPECT_EQ(RowShares(source_.Ask(QueryOf({.sort = "symbol"})), Measure::kOverhead),
            (SharesByRow{{"pthread_mutex_lock", 60}, {"[waiting for a CPU]", 30}, {"copy", 10}}));
  EXPECT_EQ(RowShares(source_.Ask(QueryOf({.sort = "symbol"}, {.filter = {.hide_kernel = true}})),
                      Measure::kOverhead),
            (SharesByRow{{"pthread_mutex_lock", 60}, {"[waiting for a CPU]", 30}, {"write", 10}}));
}

TEST_F(WaitViews, WaitsAddUpAndTheLongestIsTheLongestOfItsWindow) {
  AddWorker();
  Query query = QueryOf({.sort = "symbol", .fields = "+waits,longest", .children = true});
  EXPECT_EQ(RowShares(source_.Ask(query), Measure::kWaits)["serve"], 68);
  Add(20, "serve;libc.so.6!read", 5, Blocked(1, 5000, kWokenByDevice));
  EXPECT_EQ(RowShares(source_.Ask(query), Measure::kLongest)["serve"], 150e6);
  Add(20, "serve;libc.so.6!read", 6, Blocked(1, 6000, kWokenByDevice));
  query.window = Window::kLastInterval;
  EXPECT_EQ(RowShares(source_.Ask(query), Measure::kLongest)["serve"], 6e6);
}

TEST_F(WaitViews, IdleThreadsFoldIntoOneRowThatOpens) {
  AddWorker();
  AddSleepers();
  EXPECT_THAT(Show(), AllOf(ContainsRegex("66.67%[^\n]*\\[idle threads\\]"), Not(HasSubstr("] pause"))));
  EXPECT_THAT(Show({kKeyEnter}),
              AllOf(ContainsRegex("66.67%[^\n]*\\] pause"), Not(HasSubstr("[idle threads]"))));
  EXPECT_THAT(Show({'I'}), HasSubstr("[idle threads]"));
}

TEST_F(WaitViews, NothingFoldsIfAllThreadsSlept) {
  AddSleepers();
  EXPECT_THAT(Show(), AllOf(HasSubstr("] pause"), Not(HasSubstr("[idle threads]"))));
}

TEST_F(WaitViews, OneKeyOpensAWaitsWakers) {
  AddWorker();
  EXPECT_THAT(Show({'W'}),
              ContainsRegex("66.67% +400ms +commit in thread writer\n +pthread_mutex_unlock\n +commit\n"
                            " +main\n+ +33.33% +200ms +\\[timer\\]"));
}

TEST_F(WaitViews, EachThreadHasABarOfItsStatesAndCanBeZoomedInto) {
  AddWorker();
  AddSleepers();
  EXPECT_THAT(Show({'A'}), ContainsRegex("20:worker +1.00s +10.00% +30.00% +60.00% +(█)+!+(·)+\n 21:worker"));
  EXPECT_THAT(Show({kKeyDown, kKeyEnter}), AllOf(HasSubstr("thread 21:worker"), HasSubstr("] pause")));
}

}  // namespace
}  // namespace ptop
