#include <gmock/gmock.h>

#include "tests/support/timed_run.h"
#include "ui/view/browser.h"

namespace ptop {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// A recording of five seconds, with a spike in its third.
class TimelineKeysTest : public testing::Test {
 protected:
  TimelineKeysTest() {
    run_.Run(0, 5000, [](int64_t milli) { return milli / 200 == 12 ? "main;spike" : "main;work"; });
    run_.Run(4000, 5000, TimedRun::Always("main;flush"), "writer", 7, 8);
    const ColumnChoices columns{.sort = "symbol"};
    model_.emplace(run_, ViewOptions{.query = QueryOf(columns), .columns = columns});
    browser_.emplace(*model_);
  }

  std::string After(const std::vector<int>& keys) {
    for (const int key : keys) {
      browser_->Draw({100, 24});
      browser_->Press({key});
    }
    return TextOf(browser_->Draw({100, 24}));
  }

  TimedRun run_;
  std::optional<ViewModel> model_;
  std::optional<Browser> browser_;
};

TEST_F(TimelineKeysTest, TheWindowMovesAndNarrowsToTenMilliseconds) {
  EXPECT_THAT(After({}), ContainsRegex("1000.00 \\(peak 2.0 CPUs\\)[^\n]* all [^\n]*1005.00\n"));
  EXPECT_THAT(After({'['}), ContainsRegex("^[^\n]*1004.50 \\+500ms.*2.00 CPUs  total 1.00s in 500ms"));
  EXPECT_THAT(After({']', ']'}), HasSubstr("1000.00 +500ms"));
  EXPECT_THAT(After({'{', '{', '{', '{', '{'}), ContainsRegex("\\+10ms.* 10 samples"));
  EXPECT_THAT(After({'{'}), HasSubstr("No window is shorter"));
  EXPECT_THAT(After({'}'}), ContainsRegex("\\+20ms.* 20 samples"));
  EXPECT_THAT(After({'.'}), HasSubstr("6000 samples"));
  browser_->Press({kKeyClick, 50, 1});
  EXPECT_THAT(After({}), ContainsRegex("1002.27 \\+500ms.*40.00%[^\n]*spike"));
}

TEST_F(TimelineKeysTest, KeysLeadToOddMomentsAndPeaks) {
  EXPECT_THAT(After({'o'}),
              ContainsRegex("1002.40 \\+200ms.*100.00%[^\n]*spike.*1 of 2: spike has 100.00% here"));
  EXPECT_THAT(After({'o'}), ContainsRegex("1004.00 \\+1s.*2 of 2: flush has 50.00% here, 0.00% elsewhere"));
  EXPECT_THAT(After({'O'}), HasSubstr("1 of 2"));
  EXPECT_THAT(After({'.', kKeyEnd, '^'}), ContainsRegex("1002.40 \\+200ms.*The peak of spike: 100.00%"));
  EXPECT_THAT(After({'a'}), HasSubstr("The selected time does not apply here"));
}

TEST_F(TimelineKeysTest, LanesShowTheFunctionWithProcessesOrThreads) {
  EXPECT_THAT(After({kKeyEnd, 'l'}), ContainsRegex("\n spike +3% {30,40}[^ \n]+\n 7:[a-z]+ +100% "));
  EXPECT_THAT(After({'l'}), ContainsRegex("\n 7:demo +83% [^ \n]+\n 8:writer +17% {50,}[^ \n]+\n"));
  EXPECT_THAT(After({'l'}), Not(HasSubstr("7:demo")));
}

TEST_F(TimelineKeysTest, ABaselineComparesTwoTimesAndLeavesNoTrace) {
  EXPECT_THAT(After({']', 'b', 'o'}), ContainsRegex("against a baseline.*▲[^\n]*spike"));
  EXPECT_THAT(After({'.'}), HasSubstr("against a baseline"));
  EXPECT_THAT(After({'[', 'b', '.'}), Not(HasSubstr("against a baseline")));
}

TEST_F(TimelineKeysTest, EverySizeCanBeDrawn) {
  After({'l', 'o'});
  for (const int width : {1, 2, 15, 17, 18, 40, 300}) {
    for (const int height : {1, 13, 14, 15, 30, 90}) {
      const Lines lines = browser_->Draw({width, height});
      EXPECT_EQ(lines.size(), static_cast<size_t>(height));
    }
  }
}

}  // namespace
}  // namespace ptop
