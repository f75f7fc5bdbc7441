#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <random>

#include "hists/timeline/lanes.h"
#include "hists/timeline/log_timeline.h"
#include "hists/timeline/moments.h"
#include "tests/support/timed_run.h"

namespace ptop {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class TimelineTest : public testing::Test {
 protected:
  // Forty functions with very unequal shares.
  std::function<std::string(int64_t)> Noise() {
    return [this](int64_t /*milli*/) { return fmt::format("main;work{}", random_() % (1 + random_() % 40)); };
  }
  static std::unique_ptr<LogTimeline> TimelineOf(TimedRun& run) {
    return LogTimeline::Of(run.store(), false);
  }
  SharesByRow SharesIn(LogTimeline& timeline, TimeRange range) {
    EXPECT_TRUE(timeline.Select(range).ok());
    return RowShares(timeline.store().Snapshot(0, query_), Measure::kOverhead);
  }
  std::vector<OddMoment> OddMomentsOf(TimedRun& run) {
    return MomentFinder(*TimelineOf(run), 0, query_).OddMoments().value();
  }
  uint64_t ValueOf(std::string_view function) {
    return FunctionValue(run_.store().names(), run_.FrameOf(function), query_);
  }
  TimeRange PeakOf(std::string_view function) {
    return MomentFinder(*TimelineOf(run_), 0, query_)
        .PeakOf(ValueOf(function))
        .value()
        .value_or(Peak())
        .range;
  }

  std::mt19937 random_{1};
  Query query_ = QueryOf({.sort = "symbol"});
  TimedRun run_;
};

TEST_F(TimelineTest, ASelectionHasExactlyItsSamplesDownToOneTick) {
  run_.Run(0, 1000, [](int64_t milli) { return milli >= 503 && milli < 510 ? "main;blip" : "main;work"; });
  run_.store().Compact();
  const auto timeline = TimelineOf(run_);
  EXPECT_EQ(timeline->Extent(), TimedRun::Millis(0, 1000));
  EXPECT_EQ(SharesIn(*timeline, TimedRun::Millis(500, 510)), (SharesByRow{{"blip", 70}, {"work", 30}}));
  EXPECT_EQ(SharesIn(*timeline, TimedRun::Millis(510, 1000)), (SharesByRow{{"work", 100}}));
  const TableEvent event = timeline->store().Snapshot(0, query_).events.front();
  EXPECT_EQ(event.counts.samples, 490U);
  EXPECT_NEAR(event.cpus().value_or(0), 1, 1e-6);
  EXPECT_THAT(timeline->notes(), IsEmpty());
  ASSERT_TRUE(timeline->Select(std::nullopt).ok());
  EXPECT_EQ(&timeline->store(), &run_.store());
}

TEST_F(TimelineTest, SamplesWithNoTimeGiveNoTimeline) {
  run_.Add("main;work", 5);
  EXPECT_EQ(TimelineOf(run_), nullptr);
  run_.Run(0, 100, Noise());
  const auto timeline = TimelineOf(run_);
  SharesIn(*timeline, TimedRun::Millis(0, 50));
  EXPECT_THAT(timeline->notes(), ElementsAre(HasSubstr("5 samples with no time")));
}

TEST_F(TimelineTest, AFullLogKeepsItsTotalsItsSpikesAndAllOfTheNewest) {
  constexpr size_t kBytes = 64 << 10;
  TimedRun run({.log_bytes = kBytes});
  run.Run(0, 2000, Noise());
  run.Run(2000, 3000, TimedRun::Always("main;spike"));
  run.Run(3000, 20'000, Noise());
  run.store().VisitLog(0, {}, [&](const SampleLog& log, const Names&) { EXPECT_LE(log.bytes(), kBytes); });
  const auto timeline = TimelineOf(run);
  EXPECT_THAT(timeline->Load(timeline->Extent(), 10), testing::Each(testing::Optional(DoubleNear(1, 0.02))));
  EXPECT_GT(SharesIn(*timeline, TimedRun::Millis(2000, 3000))["spike"], 90);
  EXPECT_THAT(timeline->notes(), ElementsAre(HasSubstr("fewer samples than were taken")));
  SharesIn(*timeline, TimedRun::Millis(19'500, 20'000));
  EXPECT_EQ(timeline->store().Snapshot(0, query_).events.front().counts.samples, 500U);
  EXPECT_THAT(timeline->notes(), IsEmpty());
  std::vector<std::string> odd;
  for (const OddMoment& moment : OddMomentsOf(run)) odd.push_back(moment.name);
  EXPECT_THAT(odd, ElementsAre("spike"));
}

TEST_F(TimelineTest, PruningKeepsEachTimesSelfAndIsNotOdd) {
  TimedRun run({.memory_cap = 1 << 20, .log_bytes = kLiveLogBytes});
  run.Run(0, 12'000, [this](int64_t milli) {
    std::string stack = "main;";
    for (int depth = 0; depth < 4; ++depth) stack += fmt::format("step{};", random_() % 20);
    return stack + (milli / 200 == 30 ? "spike" : "work");
  });
  const auto timeline = TimelineOf(run);
  EXPECT_EQ(SharesIn(*timeline, TimedRun::Millis(5900, 6300)), (SharesByRow{{"spike", 50}, {"work", 50}}));
  EXPECT_GT(timeline->store().Snapshot(0, query_).events.front().pruned_share, 0);
  const std::vector<OddMoment> moments = OddMomentsOf(run);
  ASSERT_EQ(moments.size(), 1U);
  EXPECT_EQ(moments[0].range, TimedRun::Millis(6000, 6200));
  EXPECT_TRUE(
      LaneOfFunction(run.store(), {0, query_, timeline->Extent(), 1}, ValueOf("step1")).is_lower_bound);
}

TEST_F(TimelineTest, NeitherNoiseNorWhatKeepsHappeningIsOdd) {
  const auto noise = Noise();
  run_.Run(0, 10'000, [&](int64_t milli) { return milli % 500 < 50 ? "main;collect" : noise(milli); });
  EXPECT_THAT(OddMomentsOf(run_), IsEmpty());
}

TEST_F(TimelineTest, ASpikeComesBeforeALongPhaseAndAFlatCommand) {
  run_.Run(0, 3500, TimedRun::Always("main;load"));
  run_.Run(3500, 6000, Noise());
  run_.Run(6000, 6200, TimedRun::Always("main;spike"));
  run_.Run(6200, 8000, Noise());
  run_.Run(
      8000, 8100, [](int64_t milli) { return fmt::format("compile;pass{}", milli); }, "cc1", 8, 8);
  run_.Run(8100, 10'000, Noise());
  const std::vector<OddMoment> moments = OddMomentsOf(run_);
  ASSERT_GE(moments.size(), 3U);
  EXPECT_EQ(moments[0].name, "spike");
  EXPECT_EQ(moments[0].range, TimedRun::Millis(6000, 6200));
  EXPECT_NEAR(moments[0].percent, 100, 0.01);
  EXPECT_NEAR(moments[0].percent_elsewhere, 0, 0.01);
  EXPECT_THAT(std::vector({moments[1].name, moments[2].name}), testing::UnorderedElementsAre("load", "cc1"));
}

TEST_F(TimelineTest, AUsualFunctionIsOddUnderANewCaller) {
  run_.Run(0, 3000, [](int64_t milli) { return milli / 200 == 5 ? "main;rehash;copy" : "main;serve;copy"; });
  const std::vector<OddMoment> moments = OddMomentsOf(run_);
  ASSERT_EQ(moments.size(), 1U);
  EXPECT_EQ(moments[0].range, TimedRun::Millis(1000, 1200));
}

TEST_F(TimelineTest, ABurstInAnIdleProgramIsOddThoughItIsMostOfTheProfile) {
  run_.Run(0, 5000, [](int64_t milli) {
    return milli / 200 == 9 ? "main;burst" : milli % 250 == 0 ? "main;poll" : "";
  });
  const std::vector<OddMoment> moments = OddMomentsOf(run_);
  ASSERT_THAT(moments, testing::Not(IsEmpty()));
  EXPECT_EQ(moments[0].range, TimedRun::Millis(1800, 2000));
}

TEST_F(TimelineTest, APeakIsTheHighestRateAndNotTheLargestAmount) {
  run_.Run(0, 5000,
           [this](int64_t /*milli*/) { return random_() % 10 < 3 ? "main;parse;scan" : "main;rest"; });
  run_.Run(5000, 7000, TimedRun::Always("main;rest"));
  run_.Run(7000, 7200, TimedRun::Always("main;parse;scan"));
  run_.Run(7200, 8000, TimedRun::Always("main;rest"));
  EXPECT_EQ(PeakOf("parse"), TimedRun::Millis(7000, 7200));
  EXPECT_EQ(PeakOf("main"), TimedRun::Millis(0, 8000));
  EXPECT_EQ(PeakOf("absent"), TimeRange());
}

TEST_F(TimelineTest, LanesFollowTheFilterAndAddUpToTheWhole) {
  run_.Run(0, 400, TimedRun::Always("main;serve"), "web", 1, 1);
  run_.Run(0, 200, TimedRun::Always("main;serve"), "web", 1, 2);
  run_.Run(200, 300, TimedRun::Always("main;copy"), "cp", 3, 3);
  run_.Run(300, 400, TimedRun::Always("main;copy"), "cp", 4, 4);
  LaneRequest request{.query = query_, .range = TimedRun::Millis(0, 400), .steps = 4};
  const auto texts = [&](SampleTrait::Kind kind, size_t most) {
    std::vector<std::string> lines;
    for (const Lane& lane : LanesBy(run_.store(), request, kind, most))
      lines.push_back(fmt::format("{} {:.0f}% {:.0f}", lane.label, lane.percent, fmt::join(lane.rates, "")));
    return lines;
  };
  EXPECT_THAT(texts(SampleTrait::Kind::kProcess, 2), ElementsAre("1:web 75% 2211", "2 more 25% 0011"));
  EXPECT_NEAR(LaneOfFunction(run_.store(), request, ValueOf("copy")).percent, 25, 0.01);
  request.query.filter.comms = {"web"};
  EXPECT_THAT(texts(SampleTrait::Kind::kThread, 5), ElementsAre("1:web 67% 1111", "2:web 33% 1100"));
}

}  // namespace
}  // namespace ptop
