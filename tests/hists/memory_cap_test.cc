#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "tests/support/made_up_samples.h"

namespace ptop {
namespace {

constexpr size_t kSmallCap = 1 << 20;

double SumOfShares(const SharesByRow& shares) {
  return std::accumulate(shares.begin(), shares.end(), 0.0,
                         [](double sum, const auto& row) { return sum + row.second; });
}

uint64_t SamplesIn(const Profile& profile) {
  uint64_t samples = 0;
  for (const Profile::Stack& stack : profile.events[0].stacks) samples += stack.samples;
  return samples;
}

void AddDistinctStacks(MadeUpSamples& samples, int count) {
  std::mt19937 random(2);
  std::vector<FrameId> functions(50);
  for (size_t i = 0; i < functions.size(); ++i) functions[i] = samples.FrameOf("f" + std::to_string(i));
  std::vector<FrameId> stack(30, samples.FrameOf("main"));
  stack.back() = samples.FrameOf("start");
  for (int i = 0; i < count; ++i) {
    for (size_t depth = 0; depth < 26; ++depth) stack[depth] = functions[random() % functions.size()];
    samples.Add(stack, 1, {});
  }
}

// Half of the samples are in one steady function, and each of the others in a new process and binary.
void AddProcessStorm(MadeUpSamples& samples, int count) {
  for (int i = 0; i < count; ++i) {
    const std::string name = "p" + std::to_string(i);
    samples.Add("libc!start;" + name + "!main", 1, {.comm = name, .pid = i, .tid = i});
    samples.Add("libc!start;steady");
    ASSERT_LT(samples.store().names().bytes(), kSmallCap);
  }
}

TEST(MemoryCap, LightStacksLoseOnlyTheirMiddle) {
  const Query query = QueryOf({.sort = "sym", .children = true});
  MadeUpSamples capped({.query = query, .memory_cap = kSmallCap});
  MadeUpSamples whole({.query = query});
  for (MadeUpSamples* const samples : {&capped, &whole}) {
    samples->Add("start;main;a;b;c;d;e;f;g;h;i;j;heavy", 500);
    AddDistinctStacks(*samples, 10'000);
  }
  const Table fed = capped.Ask();
  EXPECT_EQ(RowShares(fed, Measure::kChildren), RowShares(whole.Ask(), Measure::kChildren));
  EXPECT_GT(fed.events[0].pruned_share, 50);
  EXPECT_FALSE(fed.events[0].children_is_lower_bound);
  EXPECT_EQ(whole.Ask().events[0].pruned_share, 0);

  const Query self = QueryOf({.sort = "comm,sym"});
  EXPECT_EQ(RowShares(capped.Ask(self), Measure::kOverhead), RowShares(whole.Ask(self), Measure::kOverhead));
  const Table replayed = capped.Ask(QueryOf({.sort = "comm,sym", .children = true}));
  EXPECT_TRUE(replayed.events[0].children_is_lower_bound);
  EXPECT_EQ(RowShares(replayed, Measure::kChildren)["demo main"], 100);
  EXPECT_EQ(RowShares(replayed, Measure::kChildren)["demo j"], 4.762);
  const Profile profile = capped.store().Export(query);
  EXPECT_EQ(SamplesIn(profile), 10'500U);
  EXPECT_LT(profile.events[0].frames.size() * sizeof(FrameId), kSmallCap / 2);
}

TEST(MemoryCap, EndlessProcessesAndBinariesLeaveTotalsAndHeavyRowsAlone) {
  const Query query = QueryOf({.sort = "comm,dso,sym", .children = true});
  MadeUpSamples samples({.query = query, .memory_cap = kSmallCap});
  AddProcessStorm(samples, 10'000);
  for (const Query& asked : {query, QueryOf({.sort = "pid,dso,sym", .children = true})}) {
    const Table table = samples.Ask(asked);
    EXPECT_LT(table.rows.size(), 3000U);
    EXPECT_EQ(SumOfShares(RowShares(table, Measure::kSamples)), 20'000);
    EXPECT_GT(table.events[0].pruned_share, 30);
    for (const Row& row : table.rows) EXPECT_LE(table.MeasureOf(row, Measure::kChildren), 100);
  }
  EXPECT_EQ(RowShares(samples.Ask(), Measure::kOverhead)["demo demo steady"], 50);
  EXPECT_GT(RowShares(samples.Ask(), Measure::kOverhead)["[pruned] [pruned] [pruned]"], 30);
  EXPECT_EQ(SamplesIn(samples.store().Export(query)), 20'000U);
}

TEST(MemoryCap, EndlessBinariesArePrunedLongBeforeTheCap) {
  const Query query = QueryOf({.sort = "dso,sym", .children = true});
  MadeUpSamples samples({.query = query});
  for (int i = 0; i < 10'000; ++i) {
    samples.Add("libc!start;p" + std::to_string(i) + "!main", i == 7000 ? 10'001 : 1);
    ASSERT_LE(samples.store().names().module_count(), 4096U);
  }
  const Table table = samples.Ask();
  EXPECT_EQ(SumOfShares(RowShares(table, Measure::kSamples)), 20'000);
  EXPECT_EQ(RowShares(table, Measure::kSamples)["p7000 main"], 10'001);
  EXPECT_EQ(RowShares(table, Measure::kChildren)["libc start"], 100);
  EXPECT_EQ(RowShares(table, Measure::kOverhead)["[pruned] [pruned]"], table.events[0].pruned_share);
  EXPECT_GT(table.events[0].pruned_share, 25);
}

TEST(MemoryCap, HoldsForAFeederOfProfilesToo) {
  MadeUpSamples attached({.query = QueryOf({.sort = "comm,sym"}), .memory_cap = kSmallCap});
  for (int round = 0; round < 200; ++round) {
    MadeUpSamples daemon({});
    for (int pid = 50 * round; pid < 50 * round + 50; ++pid)
      daemon.Add(fmt::format("p{}!main", pid), 1, {.pid = pid});
    attached.store().Add(daemon.store().Drain());
    ASSERT_LT(attached.store().names().bytes(), kSmallCap);
  }
  EXPECT_EQ(SumOfShares(RowShares(attached.Ask(), Measure::kSamples)), 10'000);
}

TEST(Samples, AnEmptyStackCountsAsUnknown) {
  MadeUpSamples samples({.query = QueryOf({.sort = "sym"})});
  const Sample sample{.stack = std::span<const FrameId>()};
  std::ignore = samples.store().Add(std::span(&sample, 1));
  EXPECT_EQ(RowShares(samples.Ask(), Measure::kSamples), (SharesByRow{{"[unknown]", 1}}));
}

TEST(Limits, TheFirstRowsAreThoseOfTheWholeTable) {
  for (const char* const fields : {"", "sym,overhead", "sample,sym"}) {
    for (const bool children : {false, true}) {
      Query query = QueryOf({.sort = *fields ? "" : "sym", .fields = fields, .children = children});
      MadeUpSamples samples({.query = query});
      AddDistinctStacks(samples, 200);
      std::vector<Row> whole = samples.Ask(query).rows;
      query.max_rows = 7;
      const std::vector<Row> first = samples.Ask(query).rows;
      ASSERT_EQ(first.size(), 7U);
      for (size_t row = 0; row < first.size(); ++row) EXPECT_EQ(first[row].id, whole[row].id) << fields;
    }
  }
}

TEST(Profiles, MergingAddsUpStacksCountsAndDurations) {
  ProfileMerger merger;
  for (const char* const stack : {"main;a", "main;b"}) {
    MadeUpSamples samples({});
    samples.Add(stack);
    samples.Add("main;both", 2);
    samples.store().AddCounts(0, {.lost = 5});
    samples.store().EndInterval(1.5);
    merger.Add(samples.store().Drain());
    EXPECT_EQ(SamplesIn(samples.store().Drain()), 0U);
  }
  const Profile sum = merger.Take();
  EXPECT_EQ(sum.duration_nanos, 3'000'000'000U);
  EXPECT_EQ(sum.events[0].stacks.size(), 3U);
  MadeUpSamples reopened({});
  reopened.store().Add(sum);
  const Table table = reopened.Ask(QueryOf({.sort = "sym"}));
  EXPECT_EQ(RowShares(table, Measure::kSamples), (SharesByRow{{"a", 1}, {"b", 1}, {"both", 4}}));
  EXPECT_EQ(table.events[0].counts.lost, 10U);
  EXPECT_EQ(table.events[0].seconds, 3);
}

TEST(Profiles, ShrinkingMeetsAnyBudgetAndKeepsTheTotal) {
  MadeUpSamples samples({});
  AddDistinctStacks(samples, 2000);
  AddProcessStorm(samples, 1000);
  const Profile profile = samples.store().Drain();
  for (const size_t budget : {400'000, 50'000, 10'000}) {
    const Profile small = Shrink(profile, budget);
    EXPECT_EQ(SamplesIn(small), 4000U);
    ProfileMerger measured;
    measured.Add(small);
    EXPECT_LT(measured.bytes(), budget + 2000);
    MadeUpSamples reopened({});
    reopened.store().Add(small);
    const Table table = reopened.Ask(QueryOf({.sort = "sym"}));
    EXPECT_EQ(RowShares(table, Measure::kOverhead)["steady"], 25);
    EXPECT_GT(table.events[0].pruned_share, 0);
  }
}

TEST(Profiles, ADecayedExportKeepsItsTotal) {
  MadeUpSamples samples({.half_life_seconds = 1});
  AddDistinctStacks(samples, 400);
  samples.store().EndInterval(1);
  samples.store().EndInterval(2);
  EXPECT_EQ(SamplesIn(samples.store().Export({.window = Window::kDecayed})), 100U);
}

}  // namespace
}  // namespace ptop
