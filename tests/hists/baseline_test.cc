#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "hists/tables/change.h"
#include "tests/support/made_up_samples.h"

namespace ptop {
namespace {

using testing::ElementsAre;

void CompareWith(MadeUpSamples& before, MadeUpSamples& after) {
  after.store().SetBaseline(std::make_shared<Profile>(before.store().Drain()));
}

// 3,000 samples: the first row has the given share, and 300 others have ever less of the rest.
std::vector<Observation> NoisyRun(double first_share, std::mt19937& random) {
  constexpr int kSamples = 3000;
  std::vector<Observation> rows;
  int left = kSamples;
  for (int row = 0; row <= 300; ++row) {
    const int samples = std::binomial_distribution(left, row == 0     ? first_share
                                                         : row == 300 ? 1
                                                                      : 1.0 / (row + 8))(random);
    left -= samples;
    rows.push_back({{1.0 * samples, 1.0 * samples}, {kSamples, kSamples}});
  }
  return rows;
}

std::vector<bool> FlaggedBetween(double old_share, double new_share, std::mt19937& random) {
  const std::vector<Observation> before = NoisyRun(old_share, random);
  const std::vector<Observation> after = NoisyRun(new_share, random);
  double weight_sum = 0;
  for (size_t row = 0; row < before.size(); ++row) weight_sum += BonferroniWeight(before[row], after[row]);
  std::vector<bool> flagged;
  for (size_t row = 0; row < before.size(); ++row)
    flagged.push_back(Compare(before[row], after[row], weight_sum).significant);
  return flagged;
}

TEST(Baseline, FlagsAFivePointRegressionAndNotNoise) {
  std::mt19937 random(3);
  int false_alarms = 0;
  int found = 0;
  for (int run = 0; run < 500; ++run) {
    const std::vector<bool> flagged = FlaggedBetween(0.10, 0.10, random);
    false_alarms += std::count(flagged.begin(), flagged.end(), true);
    found += FlaggedBetween(0.10, 0.15, random).front() ? 1 : 0;
  }
  EXPECT_LE(false_alarms, 5);
  EXPECT_GE(found, 485);
}

TEST(Baseline, MatchesARebuiltBinaryByNameAndRanksByChange) {
  MadeUpSamples before({});
  before.Add("main;same", 500);
  before.Add("main;gone", 300);
  before.Add("main;_ZN3app4work17h0123456789abcdefE", 200);
  before.store().EndInterval(1);
  MadeUpSamples after({});
  after.build_id = "02";
  after.Add("main;same", 500);
  after.Add("main;new", 100);
  after.Add("main;_ZN3app4work17hfedcba9876543210E", 400);
  after.store().EndInterval(2);
  CompareWith(before, after);

  const Query query = QueryOf({.sort = "dso,sym"});
  const Table table = after.Ask(query);
  ASSERT_THAT(RowOrder(table), ElementsAre("demo gone", "demo app::work", "demo new", "demo same"));
  EXPECT_DOUBLE_EQ(table.ChangeOf(table.rows[0], Measure::kOverhead).share, -30);
  EXPECT_DOUBLE_EQ(table.ChangeOf(table.rows[3], Measure::kOverhead).per_second, -250'000);

  const CallTree tree = after.store().Tree(0, query, {});
  std::map<std::string, long> changes;
  for (const CallTree::Node& node : tree.nodes) {
    if (node.change.significant) changes[tree.Label(node)] = std::lround(node.change.share);
  }
  EXPECT_EQ(changes, (std::map<std::string, long>{{"gone", -30}, {"app::work", 20}, {"new", 10}}));

  after.store().SetBaseline(nullptr);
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
