#include <gmock/gmock.h>

#include <atomic>
#include <random>
#include <set>
#include <thread>

#include "tests/support/made_up_samples.h"

namespace ptop {
namespace {

using testing::ElementsAre;

Query ChildrenBy(const std::string& sort, Query query = {}) {
  return QueryOf({.sort = sort, .children = true}, std::move(query));
}

TEST(Rows, ChildrenCountRecursionOnceAndCallersWinTies) {
  MadeUpSamples samples({.query = ChildrenBy("sym")});
  samples.Add("start;main;even;odd;even;odd;leaf", 3);
  samples.Add("start;main;other");
  const Table table = samples.Ask();
  EXPECT_THAT(RowOrder(table), ElementsAre("start", "main", "even", "odd", "leaf", "other"));
  EXPECT_EQ(
      RowShares(table, Measure::kChildren),
      (SharesByRow{{"start", 100}, {"main", 100}, {"even", 75}, {"odd", 75}, {"leaf", 75}, {"other", 25}}));
  EXPECT_EQ(RowShares(samples.Ask(QueryOf({.sort = "sym"})), Measure::kOverhead),
            (SharesByRow{{"leaf", 75}, {"other", 25}}));
}

TEST(Rows, ACallerHasItsOwnLevelAndACutStackItsOwnRow) {
  MadeUpSamples samples({.query = ChildrenBy("sym")});
  samples.Add("[truncated];read;[kernel]!vfs_read");
  const Table table = samples.Ask();
  ASSERT_THAT(RowOrder(table), ElementsAre("[truncated]", "read", "vfs_read"));
  EXPECT_EQ(table.LevelMark(table.rows[1], table.query.keys[0]), '.');
  EXPECT_EQ(table.LevelMark(table.rows[2], table.query.keys[0]), 'k');
  EXPECT_EQ(table.events[0].counts.truncated, 1U);
}

TEST(Rows, DecayGoesByTimeAndKeepsPureCallers) {
  const Query query = ChildrenBy("sym", {.window = Window::kDecayed});
  for (const int refreshes : {1, 40}) {
    MadeUpSamples samples({.query = query, .half_life_seconds = 10});
    samples.Add("main;old", 200);
    samples.store().EndInterval(1);
    for (int i = 0; i < refreshes; ++i) samples.store().EndInterval(10.0 / refreshes);
    samples.Add("main;new", 100);
    EXPECT_EQ(RowShares(samples.Ask(), Measure::kChildren),
              (SharesByRow{{"main", 100}, {"old", 50}, {"new", 50}}));
    samples.Add("main;new");
    samples.store().EndInterval(300);
    EXPECT_THAT(RowOrder(samples.Ask()), ElementsAre("main", "new"));
  }
}

TEST(Rows, EachWindowShowsOnlyEndedIntervals) {
  MadeUpSamples samples({.query = QueryOf({.sort = "sym"})});
  samples.Add("first");
  samples.store().EndInterval(1);
  samples.Add("second", 2);
  samples.store().EndInterval(1);
  samples.Add("pending");
  for (const char* const sort : {"sym", "sym,dso"}) {
    const auto rows_in = [&](Window window) {
      return samples.store().Snapshot(0, QueryOf({.sort = sort}, {.window = window})).rows.size();
    };
    EXPECT_EQ(rows_in(Window::kLastInterval), 1U);
    EXPECT_EQ(rows_in(Window::kSinceStart), 2U);
  }
  EXPECT_EQ(samples.Ask(QueryOf({.sort = "sym,dso"})).rows.size(), 3U);
}

TEST(Rows, FedAndReplayedTablesAgreeWithPlainCounting) {
  std::mt19937 random(1);
  const Query query = ChildrenBy("comm,sym");
  MadeUpSamples fed({.query = query});
  MadeUpSamples replayed({.query = ChildrenBy("dso")});
  SharesByRow children;
  for (int i = 0; i < 500; ++i) {
    const std::string comm = "c" + std::to_string(random() % 3);
    std::string stack;
    std::set<std::string> rows;
    for (size_t depth = 1 + random() % 12; depth > 0; --depth) {
      const std::string function = "f" + std::to_string(random() % 20);
      stack += function + ";";
      rows.insert(comm + " " + function);
    }
    for (const std::string& row : rows) children[row] += 1;
    for (MadeUpSamples* const samples : {&fed, &replayed}) samples->Add(stack, 1, {.comm = comm});
    if (i == 200) replayed.Ask(query);
    if (i == 300) fed.store().Compact();
  }
  for (auto& [row, share] : children) share /= 5;
  EXPECT_EQ(RowShares(fed.Ask(), Measure::kChildren), children);
  EXPECT_EQ(RowShares(replayed.Ask(query), Measure::kChildren), children);
  EXPECT_EQ(RowShares(replayed.Ask(query), Measure::kOverhead), RowShares(fed.Ask(), Measure::kOverhead));
}

TEST(Rows, PidIsTheProcessUnderItsLatestNameAndTidTheThread) {
  MadeUpSamples samples({.query = QueryOf({.sort = "pid"})});
  samples.Add("f", 1, {.comm = "sh", .pid = 5, .tid = 5});
  samples.Add("f", 3, {.comm = "xz", .pid = 5, .tid = 6});
  EXPECT_THAT(RowOrder(samples.Ask()), ElementsAre("5:xz"));
  EXPECT_THAT(RowOrder(samples.Ask(QueryOf({.sort = "tid"}))), ElementsAre("6:xz", "5:sh"));
}

TEST(Rows, ModuleAndSymbolFiltersKeepACallersWholeChildren) {
  MadeUpSamples samples({});
  samples.Add("libc!start;main;libc!memcpy", 2);
  samples.Add("libc!start;main");
  samples.Add("other!f");
  EXPECT_EQ(RowShares(samples.Ask(ChildrenBy("sym", {.filter = {.dsos = {"demo"}}})), Measure::kChildren),
            (SharesByRow{{"main", 75}}));
  EXPECT_EQ(RowShares(samples.Ask(ChildrenBy("sym", {.filter = {.symbols = {"main"}}, .relative = true})),
                      Measure::kChildren),
            (SharesByRow{{"main", 100}}));
  EXPECT_THAT(RowOrder(samples.Ask(ChildrenBy("sym", {.filter = {.symbol_substring = "m"}}))),
              ElementsAre("main", "memcpy"));
  EXPECT_EQ(RowShares(samples.Ask(QueryOf({.sort = "dso"}, {.filter = {.symbol_substring = "cpy"}})),
                      Measure::kOverhead),
            (SharesByRow{{"libc", 50}}));
}

TEST(Rows, SampleFiltersAndZoomsKeepTheTotalButHiddenLevelsLeaveIt) {
  MadeUpSamples samples({});
  samples.Add("main;a", 1, {.comm = "one"});
  samples.Add("main;b", 1, {.comm = "two"});
  samples.Add("main;[kernel]!k", 2, {.comm = "two"});
  const auto children = [&](const Query& query) {
    return RowShares(samples.Ask(ChildrenBy("sym", query)), Measure::kChildren);
  };
  EXPECT_EQ(children({.filter = {.comms = {"one"}}}), (SharesByRow{{"main", 25}, {"a", 25}}));
  EXPECT_EQ(children({.filter = {.hide_kernel = true}}), (SharesByRow{{"main", 100}, {"a", 50}, {"b", 50}}));
  EXPECT_EQ(children({.filter = {.hide_user = true}}), (SharesByRow{{"k", 100}}));
  const Table levels = samples.Ask(QueryOf({.fields = "level"}));
  const Zoom kernel{levels.query.keys[0], levels.ValueOf(levels.rows[0], levels.query.keys[0]), "kernel"};
  EXPECT_EQ(children({.filter = {.zooms = {kernel}}, .relative = true}),
            (SharesByRow{{"main", 100}, {"k", 100}}));
}

TEST(Rows, HidingUnresolvedCodeHidesItsSamplesAndItsCallerRows) {
  MadeUpSamples samples({});
  samples.Add("main;[unknown]");
  samples.Add("main;[unknown];f");
  EXPECT_EQ(
      RowShares(samples.Ask(ChildrenBy("sym", {.filter = {.hide_unresolved = true}})), Measure::kChildren),
      (SharesByRow{{"main", 100}, {"f", 100}}));
}

TEST(Rows, ThePercentLimitAppliesToChildrenUnderAnyOrder) {
  MadeUpSamples samples({});
  samples.Add("main;b", 3);
  samples.Add("main;a");
  EXPECT_THAT(
      RowOrder(samples.Ask(QueryOf({.fields = "sym,overhead", .children = true}, {.percent_limit = 75}))),
      ElementsAre("b", "main"));
  EXPECT_THAT(RowOrder(samples.Ask(ChildrenBy("sym", {.max_rows = 2}))), ElementsAre("main", "b"));
}

TEST(Rows, ParentsAndIgnoredCalleesGoByPatterns) {
  MadeUpSamples samples({});
  samples.Add("main;render;leaf");
  samples.Add("main;parse;parse;leaf", 3);
  EXPECT_THAT(RowOrder(samples.Ask(QueryOf({.sort = "sym"}, {.parent_pattern = "^ren"}))),
              ElementsAre("leaf [other]", "leaf render"));
  EXPECT_THAT(RowOrder(samples.Ask(QueryOf({.sort = "sym"}, {.ignore_callees_pattern = "parse|x"}))),
              ElementsAre("parse", "leaf"));
}

TEST(Rows, GuestsGetRowsOnlyWithAGuestField) {
  MadeUpSamples samples({});
  samples.Add("host", 3);
  samples.Add("guest", 1, {.context = {.level = Level::kGuestKernel}});
  const Table plain = samples.Ask(QueryOf({.sort = "sym"}));
  EXPECT_EQ(RowShares(plain, Measure::kOverhead), (SharesByRow{{"host", 75}}));
  EXPECT_DOUBLE_EQ(plain.events[0].guest_share, 25);
  const Table split = samples.Ask(QueryOf({.sort = "sym", .fields = "+overhead_guest_sys,overhead_us"}));
  EXPECT_EQ(RowShares(split, Measure::kGuestSystem), (SharesByRow{{"host", 0}, {"guest", 25}}));
  EXPECT_EQ(RowShares(split, Measure::kUser), (SharesByRow{{"host", 75}, {"guest", 0}}));
}

TEST(Rows, EachBranchIsASampleOfPeriodOne) {
  MadeUpSamples samples(
      {.mode = Mode::kBranch,
       .query = QueryOf({.mode = Mode::kBranch, .sort = "symbol_from,symbol_to,mispredict"})});
  const FrameId a = samples.FrameOf("a");
  const FrameId b = samples.FrameOf("b");
  const std::vector<Branch> branches{
      {a, b, Prediction::kWrong}, {b, a, Prediction::kRight}, {a, b, Prediction::kWrong}};
  const Sample sample{.stack = std::span(&a, 1), .period = 5000, .branches = branches};
  std::ignore = samples.store().Add(std::span(&sample, 1));
  const Table table = samples.Ask();
  EXPECT_EQ(RowShares(table, Measure::kPeriod), (SharesByRow{{"a b Y", 2}, {"b a N", 1}}));
  EXPECT_EQ(table.events[0].counts.samples, 3U);
}

TEST(Rows, MemorySamplesWeighWhatTheyCost) {
  MadeUpSamples samples({.mode = Mode::kMemory,
                         .query = QueryOf({.mode = Mode::kMemory, .sort = "mem,snoop,tlb,locked,weight"})});
  samples.Add("f", 1, {.context = {.data_source = 0x1868100242, .weight = 90}});
  samples.Add("f", 2, {.context = {.data_source = 0x5080021, .weight = 5}});
  EXPECT_EQ(RowShares(samples.Ask(), Measure::kOverhead),
            (SharesByRow{{"LFB/MAB hit None L1 or L2 hit No 90", 90}, {"N/A N/A N/A N/A 10", 10}}));
}

TEST(Rows, NamelessDataShowsItsAddress) {
  MadeUpSamples samples(
      {.mode = Mode::kMemory, .query = QueryOf({.mode = Mode::kMemory, .sort = "symbol_daddr"})});
  Names& names = samples.store().names();
  samples.Add("f", 1, {.context = {.data = names.Intern(Frame{names.Intern(Function{.start = {0x7f00}})})}});
  EXPECT_THAT(RowOrder(samples.Ask()), ElementsAre("0x0000000000007f00"));
}

TEST(Rows, ARegisterSplitsRows) {
  MadeUpSamples samples({.query = QueryOf({.sort = "sym,reg.DX"})});
  samples.Add("f", 2, {.context = {.known_registers = 1, .registers = {42}}});
  samples.Add("f", 1, {.context = {.known_registers = 1, .registers = {7}}});
  EXPECT_THAT(RowOrder(samples.Ask()), ElementsAre("f 0x2a", "f 0x7"));
}

TEST(Rows, TheTrendCoversAMinute) {
  const Query query = ChildrenBy("sym");
  MadeUpSamples samples({.query = query});
  for (const uint64_t others : {9, 0, 1, 3}) {
    samples.Add("main;a");
    if (others > 0) samples.Add("b", others);
    samples.store().EndInterval(20);
  }
  const Table table = samples.store().Snapshot(0, query);
  EXPECT_THAT(samples.store().Trend(0, query, table.rows[1].id), ElementsAre(100, 50, 25));
}

TEST(Rows, ShortIntervalsMakeNoSpikesInTheTrend) {
  const Query query = QueryOf({.sort = "sym"});
  MadeUpSamples samples({.query = query});
  for (const double seconds : {0.1, 1.0, 1.0, 0.1}) {
    samples.Add(seconds < 1 ? "rare" : "usual", seconds < 1 ? 1 : 9);
    samples.store().EndInterval(seconds);
  }
  EXPECT_THAT(samples.store().Trend(0, query, samples.Ask().rows[1].id), ElementsAre(10, 10));
}

TEST(Rows, HitsAreCountedByInstructionAndSurviveRenaming) {
  MadeUpSamples samples({.query = QueryOf({.sort = "sym"})});
  ProfileStore& store = samples.store();
  const Function nameless{.module = store.names().Intern(Module{.name = "xz"}), .start = {0x100}, .size = 32};
  const FrameId frame = store.names().Intern(Frame{.function = store.names().Intern(nameless)});
  for (const uint64_t address : {0x108, 0x104, 0x108}) {
    const Sample sample{.stack = std::span(&frame, 1), .instruction = {address}};
    std::ignore = store.Add(std::span(&sample, 1));
  }
  EXPECT_THAT(RowOrder(samples.Ask()), ElementsAre("xz+0x100"));
  store.Compact([](const Module& /*module*/, const Function& /*function*/) { return "found"; });
  const Table table = samples.Ask();
  ASSERT_THAT(RowOrder(table), ElementsAre("found"));
  const auto hits =
      store.Hits(0, Window::kSinceStart, table.names->HashOf((*table.names)[table.rows[0].frame].function));
  ASSERT_EQ(hits.size(), 2U);
  EXPECT_EQ(hits[1].address, ElfAddress{0x108});
  EXPECT_EQ(hits[1].samples, 2);
}

TEST(Rows, NoSampleIsLostWhileAnotherThreadAsksAndDrains) {
  const Query query = ChildrenBy("sym");
  MadeUpSamples samples({.query = query, .memory_cap = 200'000});
  constexpr uint64_t kFed = 5000;
  std::atomic<bool> done = false;
  std::thread feeder([&] {
    for (uint64_t i = 0; i < kFed; ++i) {
      samples.Add("main;f" + std::to_string(i));
    }
    done = true;
  });
  uint64_t drained = 0;
  for (bool last = false; !last;) {
    last = done;
    const Table table = samples.Ask();
    if (!table.rows.empty()) {
      EXPECT_EQ(RowShares(table, Measure::kChildren)["main"], 100);
    }
    samples.Ask(ChildrenBy("comm,sym"));
    samples.store().Tree(0, query, {});
    const Profile profile = samples.store().Drain();
    for (const Profile::Stack& stack : profile.events[0].stacks) drained += stack.samples;
  }
  feeder.join();
  EXPECT_EQ(drained, kFed);
}

}  // namespace
}  // namespace ptop
