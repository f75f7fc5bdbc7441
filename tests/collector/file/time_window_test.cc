#include "collector/file/time_window.h"

#include <gtest/gtest.h>

namespace ptop {
namespace {

StatusOr<TimeWindow> WindowOverTenSeconds(std::string_view text) {
  return TimeWindow::Parse(text, [] { return SampleTimes{10'000'000'000, 20'000'000'000}; });
}

// A character for each of the seconds 10 to 20.
std::string SecondsKeptBy(std::string_view text) {
  const TimeWindow window = WindowOverTenSeconds(text).value();
  std::string kept;
  for (uint64_t second = 10; second <= 20; ++second)
    kept += window.Contains(second * 1'000'000'000) ? '#' : '.';
  return kept;
}

TEST(TimeWindow, TakesSecondsAndShares) {
  EXPECT_EQ(SecondsKeptBy(""), "###########");
  EXPECT_EQ(SecondsKeptBy("11.5,13"), "..##.......");
  EXPECT_EQ(SecondsKeptBy("19, ,10.999999999"), "#........##");
  EXPECT_EQ(SecondsKeptBy("20%/2"), "..##.......");
  EXPECT_EQ(SecondsKeptBy("0%-10%, 90%-100%"), "#........##");
  EXPECT_EQ(SecondsKeptBy("30%"), "###........");
}

TEST(TimeWindow, KeepsEveryDigit) {
  const TimeWindow window = WindowOverTenSeconds("1700000000.000000001,").value();
  EXPECT_FALSE(window.Contains(1'700'000'000'000'000'000));
  EXPECT_TRUE(window.Contains(1'700'000'000'000'000'001));
}

TEST(TimeWindow, CountsOverlappingRangesOnce) {
  EXPECT_EQ(WindowOverTenSeconds("0,2 1,3 9,").value().Overlap({1'000'000'000, 10'000'000'000}),
            3'000'000'000U);
}

TEST(TimeWindow, RefusesNonsense) {
  for (const char* text :
       {"soon", "5,4", "1,2,3", "-1,", ".,", "10%/0", "10%/11", "50%-20%", "120%", "1,10%"}) {
    EXPECT_TRUE(IsUsageError(WindowOverTenSeconds(text).status())) << text;
  }
}

}  // namespace
}  // namespace ptop
