#include "daemon/stalls.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "base/time_range.h"
#include "daemon/attach/attach_source.h"
#include "tests/daemon/fixtures.h"

namespace ptop {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

TimeRange StallTestSeconds(int64_t begin, int64_t end) {
  return {kMidnight + begin * kSecond, kMidnight + end * kSecond};
}

// With 3 s blocked in `flush` and 2 s runnable in `parse`.
PackedProfile StalledPiece(std::vector<TestStack> work, TimeRange range) {
  work.insert(work.end(), {{"main;serve;commit;flush", 300}, {"main;parse", 200}});
  Profile profile = TestProfile(work, range);
  Names& names = const_cast<Names&>(*profile.names);
  Profile::Event& cpu = profile.events[0];
  Profile::Event stalls{{"stalls", Unit::kElapsedNanoseconds, true}, {}, {}, cpu.frames};
  for (const ThreadState state : {ThreadState::kRunnable, ThreadState::kBlocked}) {
    Profile::Stack stack = cpu.stacks.back();
    cpu.stacks.pop_back();
    cpu.counts.samples -= std::exchange(stack.samples, 1);
    cpu.counts.period -= stack.period;
    Context context = names[stack.context];
    context.wait = {.state = state, .count = 1};
    stack.context = names.Intern(context);
    stalls.stacks.push_back(stack);
    stalls.counts += {.samples = 1, .period = stack.period};
  }
  profile.events.push_back(std::move(stalls));
  return MakePiece(profile, range, Moment::Now().boot);
}

class StoredStalls : public testing::Test {
 protected:
  void Store(const std::vector<PackedProfile>& pieces) {
    const std::unique_ptr<History> history = History::Open(state_, {}).value();
    for (const PackedProfile& piece : pieces) AddInterval(*history, piece);
    history->AwaitWriter();
  }
  std::unique_ptr<AttachSource> Open(StallView view, std::optional<TimeRange> window = {}) {
    EXPECT_TRUE(ChooseColumns({.sort = "state,sym"}, query_).ok());
    return AttachSource::Open({.store = {.query = query_}, .state_directory = state_, .stalls = view}, window)
        .value();
  }
  std::map<std::string, double> SecondsByRow(ProfileSource& source) const {
    const Table table = source.store().Snapshot(0, query_);
    std::map<std::string, double> rows;
    for (const Row& row : table.rows) {
      rows[table.Cell(row, query_.keys[0]) + " " + table.Cell(row, query_.keys[1])] =
          static_cast<double>(table.FiguresOf(row).period) / kSecond;
    }
    return rows;
  }
  static std::vector<TimeRange> MarksIn(AttachSource& source, TimeRange range, size_t steps) {
    source.Load(range, steps);
    std::vector<TimeRange> ranges;
    for (const TimelineMark& mark : source.Marks(range)) ranges.push_back(mark.range);
    return ranges;
  }

  TempDir directory_;
  const std::string state_ = directory_ / "state";
  Query query_;
};

TEST_F(StoredStalls, ShowOnlyWhenAskedFor) {
  Store({TestPiece({{"main;work", 100}}, StallTestSeconds(0, 10)),
         StalledPiece({{"main;work", 400}}, StallTestSeconds(10, 20))});
  const auto plain = Open(StallView::kHidden);
  EXPECT_EQ(plain->store().events().size(), 1u);
  EXPECT_THAT(SecondsByRow(*plain), ElementsAre(Pair("- work", 5)));
  EXPECT_THAT(plain->State().notes, ElementsAre(testing::Field(&Note::text, HasSubstr("stalled for 5.0 s"))));
  EXPECT_THAT(plain->Load(StallTestSeconds(10, 20), 1), ElementsAre(0.4));

  const auto wall = Open(StallView::kWall);
  EXPECT_EQ(wall->store().events()[0].name, "wall");
  EXPECT_THAT(SecondsByRow(*wall),
              ElementsAre(Pair("blocked flush", 3), Pair("runnable parse", 2), Pair("running work", 5)));
  EXPECT_THAT(SecondsByRow(*Open(StallView::kBlocked)), ElementsAre(Pair("blocked flush", 3)));
}

TEST_F(StoredStalls, AreMarkedAndOutliveRollUps) {
  std::vector<PackedProfile> pieces;
  for (int64_t begin = 0; begin < 130; begin += 10) {
    const TimeRange range = StallTestSeconds(begin, begin + 10);
    pieces.push_back(begin == 10 || begin == 20 || begin == 50 ? StalledPiece({{"main;work"}}, range)
                                                               : TestPiece({{"main;work"}}, range));
  }
  Store(pieces);
  const auto source = Open(StallView::kBlocked);
  EXPECT_THAT(MarksIn(*source, StallTestSeconds(0, 130), 13),
              ElementsAre(StallTestSeconds(10, 30), StallTestSeconds(50, 60)));
  EXPECT_THAT(MarksIn(*source, StallTestSeconds(0, 130), 2), ElementsAre(StallTestSeconds(10, 60)));
  EXPECT_THAT(MarksIn(*source, StallTestSeconds(60, 130), 7), ElementsAre());
  EXPECT_THAT(SecondsByRow(*source), ElementsAre(Pair("blocked flush", 9)));
}

TEST(StallsInARollUp, KeepTheirStacksWhileMostOthersArePruned) {
  ProfileSum sum;
  ASSERT_TRUE(sum.Add(*StalledPiece(NoisyStacks(3000, 1), StallTestSeconds(0, 10)).packed).ok());
  const Profile profile = UnpackProfile(sum.TakePacked(64 << 10)).value();
  EXPECT_LT(profile.events[0].stacks.size(), 2000u);
  std::multiset<uint32_t> depths;
  for (const Profile::Stack& stack : profile.events.at(1).stacks) {
    depths.insert(stack.depth);
    for (const FrameId frame : profile.events[1].FramesOf(stack))
      EXPECT_NE(FunctionName(*profile.names, (*profile.names)[frame].function), "[pruned]");
  }
  EXPECT_THAT(depths, ElementsAre(2, 4));
}

TEST_F(StoredStalls, JoinTheFirstReleasesHistory) {
  std::filesystem::copy(SourcePath("tests/data/version-0.1/state"), state_);
  std::filesystem::permissions(state_, std::filesystem::perms::owner_all);
  const auto old = Open(StallView::kWall);
  const TimeRange past = old->Extent();
  const std::map<std::string, double> before = SecondsByRow(*old);
  EXPECT_THAT(before, ElementsAre(Pair("running spin", 2.94472325)));
  EXPECT_THAT(MarksIn(*old, past, 10), ElementsAre());

  const TimeRange next{past.end_epoch_nanos, past.end_epoch_nanos + kSecond};
  {
    const std::unique_ptr<History> history = History::Open(state_, {.keep_nanos = INT64_MAX / 2}).value();
    AddInterval(*history, StalledPiece({}, next));
    history->AwaitWriter();
  }
  const auto both = Open(StallView::kWall);
  EXPECT_THAT(SecondsByRow(*both),
              ElementsAre(Pair("blocked flush", 3), Pair("runnable parse", 2), *before.begin()));
  EXPECT_THAT(MarksIn(*both, Hull(past, next), 10), ElementsAre(next));
}

}  // namespace
}  // namespace ptop
