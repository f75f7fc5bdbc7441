#include <gmock/gmock.h>

#include <random>

#include "tests/support/made_up_samples.h"

namespace ptop {
namespace {

using testing::ElementsAre;

void CompareWith(MadeUpSamples& before, MadeUpSamples& after) {
  after.histograms().SetBaseline(std::make_shared<Profile>(before.histograms().Drain()));
}

// 4,000 samples: `hot` has the given share, and 300 other functions have ever less of the rest.
void AddNoisyRun(MadeUpSamples& samples, double hot_share, std::mt19937& random) {
  std::vector<double> weights(300);
  for (size_t i = 0; i < weights.size(); ++i) weights[i] = 1.0 / static_cast<double>(i + 5);
  std::discrete_distribution<size_t> other(weights.begin(), weights.end());
  std::map<std::string, uint64_t> counts;
  for (int i = 0; i < 4000; ++i)
    ++counts[std::bernoulli_distribution(hot_share)(random) ? "hot" : "f" + std::to_string(other(random))];
  for (const auto& [function, count] : counts) samples.Add("main;" + function, count);
}

std::vector<std::string> FlaggedBetween(double old_share, double new_share, std::mt19937& random) {
  MadeUpSamples before({});
  MadeUpSamples after({});
  AddNoisyRun(before, old_share, random);
  AddNoisyRun(after, new_share, random);
  CompareWith(before, after);
  const Table table = after.Ask(QueryOf({.sort = "sym", .children = true}));
  std::vector<std::string> flagged;
  for (const Row& row : table.rows) {
    if (table.ChangeOf(row, Measure::kChildren).significant) flagged.push_back(CellsOf(table, row));
  }
  return flagged;
}

TEST(Baseline, FlagsAFivePointRegressionAndNotNoise) {
  std::mt19937 random(3);
  for (int run = 0; run < 15; ++run) {
    EXPECT_THAT(FlaggedBetween(0.10, 0.10, random), testing::IsEmpty());
    EXPECT_THAT(FlaggedBetween(0.10, 0.15, random), ElementsAre("hot"));
  }
}

TEST(Baseline, MatchesARebuiltBinaryByNameAndRanksByChange) {
  MadeUpSamples before({});
  before.Add("main;same", 500);
  before.Add("main;gone", 300);
  before.Add("main;_ZN3app4work17h0123456789abcdefE", 200);
  before.histograms().EndInterval(1);
  MadeUpSamples after({});
  after.build_id = "02";
  after.Add("main;same", 500);
  after.Add("main;new", 100);
  after.Add("main;_ZN3app4work17hfedcba9876543210E", 400);
  after.histograms().EndInterval(2);
  CompareWith(before, after);

  const Query query = QueryOf({.sort = "dso,sym"});
  const Table table = after.Ask(query);
  ASSERT_THAT(RowOrder(table), ElementsAre("demo gone", "demo app::work", "demo new", "demo same"));
  EXPECT_DOUBLE_EQ(table.ChangeOf(table.rows[0], Measure::kOverhead).share, -30);
  EXPECT_DOUBLE_EQ(table.ChangeOf(table.rows[3], Measure::kOverhead).per_second, -250'000);

  const CallTree tree = after.histograms().Tree(0, query, {});
  std::map<std::string, long> changes;
  for (const CallTree::Node& node : tree.nodes) {
    if (node.change.significant) changes[tree.Label(node)] = std::lround(node.change.share);
  }
  EXPECT_EQ(changes, (std::map<std::string, long>{{"gone", -30}, {"app::work", 20}, {"new", 10}}));

  after.histograms().SetBaseline(nullptr);
  EXPECT_THAT(RowOrder(after.Ask(query)), ElementsAre("demo same", "demo app::work", "demo new"));
}

TEST(Baseline, OneLongWaitIsNotEvidence) {
  MadeUpSamples before({});
  MadeUpSamples after({});
  for (MadeUpSamples* const samples : {&before, &after}) samples->Add("poll", 5000);
  after.Add("fsync", 1, {.period = 1'000'000});
  CompareWith(before, after);
  const Table table = after.Ask(QueryOf({.sort = "sym"}));
  for (const Row& row : table.rows) EXPECT_FALSE(table.ChangeOf(row, Measure::kOverhead).significant);
}

}  // namespace
}  // namespace ptop
