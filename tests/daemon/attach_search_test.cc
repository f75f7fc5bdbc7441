#include <gmock/gmock.h>

#include "base/local_time.h"
#include "daemon/attach/attach_source.h"
#include "hists/timeline/moments.h"
#include "tests/daemon/fixtures.h"
#include "tests/support/made_up_samples.h"

namespace ptop {
namespace {

class AttachSearchTest : public testing::Test {
 protected:
  static TimeRange IntervalAt(int64_t offset) {
    return {kMidnight + offset, kMidnight + offset + 10 * kSecond};
  }

  std::unique_ptr<AttachSource> Open() {
    history_->AwaitWriter();
    history_.reset();
    return AttachSource::Open({.store = {.query = query_}, .state_directory = directory_ / "state"}, {})
        .value();
  }

  TempDir directory_;
  std::unique_ptr<History> history_ = History::Open(directory_ / "state", {}).value();
  Query query_ = QueryOf({.sort = "symbol"});
};

// Gives a long range in hours and a shorter one in minutes, as a history too large to read at once does.
class CoarseHistory : public Timeline {
 public:
  static constexpr TimeRange kSpike = {kMidnight + 50 * kHour + 1230 * kSecond,
                                       kMidnight + 50 * kHour + 1240 * kSecond};

  TimeRange Extent() override { return {kMidnight, kMidnight + 7 * kDay}; }
  std::optional<TimeRange> Selection() override { return std::nullopt; }
  Status Select(std::optional<TimeRange> /*range*/) override { return OkStatus(); }
  int64_t GrainNanos() override { return 10 * kSecond; }
  std::vector<std::optional<double>> Load(TimeRange /*range*/, size_t /*steps*/) override { return {}; }
  StatusOr<Past> PastOf(TimeRange range) override {
    ++readings;
    const int64_t step = NanosIn(range) > 5 * kHour       ? kHour
                         : NanosIn(range) > 300 * kSecond ? 60 * kSecond
                                                          : 10 * kSecond;
    const auto store = std::make_shared<ProfileStore>(DescriptionsOf(TestProfile({})),
                                                      StoreOptions{.log_bytes = kReportLogBytes});
    for (int64_t begin = range.begin_epoch_nanos / step * step; begin < range.end_epoch_nanos;
         begin += step) {
      const TimeRange time{begin, begin + step};
      const uint64_t spike = OverlapNanos(time, kSpike) / kSamplePeriod;
      const uint64_t all = step / kSamplePeriod;
      store->Add(TestProfile({{"main;serve", all - spike}, {"main;rehash", spike + 1}}, time),
                 {.range = time});
    }
    return Past{store, /*is_finest=*/false};
  }

  int readings = 0;
};

TEST_F(AttachSearchTest, TenSecondsAreFoundInAWeekOfHours) {
  CoarseHistory week;
  MomentFinder finder(week, 0, query_);
  const std::vector<OddMoment> moments = finder.OddMoments().value();
  ASSERT_EQ(moments.size(), 1U);
  const OddMoment moment = finder.Narrowed(moments[0]).value();
  EXPECT_EQ(moment.name, "rehash");
  EXPECT_EQ(moment.range, CoarseHistory::kSpike);
  EXPECT_NEAR(moment.percent, 100, 0.2);
  EXPECT_EQ(week.readings, 3);
  EXPECT_EQ(finder.PeakOf(moment.trait.value).value().value_or(Peak()).range, CoarseHistory::kSpike);
}

TEST_F(AttachSearchTest, AnOddIntervalOfStoredHistoryIsSelectedAlone) {
  constexpr int64_t kOdd = kDay + 10 * kSecond;
  for (const int64_t hour : {0, 12, 24, 36, 60}) {
    for (int64_t offset = hour * kHour; offset < hour * kHour + 40 * kSecond; offset += 10 * kSecond) {
      AddInterval(*history_, TestPiece({{"main;serve", offset == kOdd ? 100U : 1000U},
                                        {"main;rehash", offset == kOdd ? 900U : 1U}},
                                       IntervalAt(offset)));
    }
  }
  const std::unique_ptr<AttachSource> source = Open();
  MomentFinder finder(*source, 0, query_);
  const std::vector<OddMoment> moments = finder.OddMoments().value();
  ASSERT_EQ(moments.size(), 1U);
  for (const TimeRange range : {finder.Narrowed(moments[0]).value().range,
                                finder.PeakOf(moments[0].trait.value).value().value_or(Peak()).range}) {
    ASSERT_TRUE(source->Select(range).ok());
    EXPECT_EQ(source->Held(), IntervalAt(kOdd));
    EXPECT_EQ(RowShares(source->store().Snapshot(0, query_), Measure::kOverhead)["rehash"], 90);
  }
}

TEST_F(AttachSearchTest, TheTimeKeyGivesEachStoredProfileItsClockTime) {
  AddInterval(*history_, TestPiece({{"main;a", 750}}, IntervalAt(0)));
  AddInterval(*history_, TestPiece({{"main;a", 250}}, IntervalAt(10 * kSecond)));
  const std::unique_ptr<AttachSource> source = Open();
  query_ = QueryOf({.sort = "time"});
  ASSERT_TRUE(source->Serve(query_).ok());
  const auto clock = [](int64_t offset) {
    return FormatLocalTime("%F %T.000", absl::FromUnixNanos(kMidnight + offset));
  };
  EXPECT_EQ(RowShares(source->store().Snapshot(0, query_), Measure::kOverhead),
            (SharesByRow{{clock(0), 75}, {clock(10 * kSecond), 25}}));
}

}  // namespace
}  // namespace ptop
