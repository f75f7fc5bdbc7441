#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "hists/regressions.h"
#include "hists/tables/change_text.h"
#include "tests/support/made_up_samples.h"

namespace ptop {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using SamplesByStack = std::map<std::string, uint64_t>;

constexpr Provenance::Span kOfRun = Provenance::Span::kRun, kOfWindow = Provenance::Span::kWindow;

void CompareWith(MadeUpSamples& before, MadeUpSamples& after) {
  after.store().SetBaseline(std::make_shared<Profile>(before.store().Drain()));
}

// Each sample is a millisecond.
Profile ComparedProfile(const SamplesByStack& stacks, Provenance::Span span = kOfRun, double seconds = 0) {
  MadeUpSamples samples({});
  for (const auto& [stack, count] : stacks) samples.Add(stack, count, {.period = 1'000'000});
  samples.store().SetProvenance({.span = span});
  samples.store().EndInterval(seconds);
  return samples.store().Drain();
}

Profile FolderOf(std::vector<Profile> runs) {
  ProfileMerger merger;
  for (const Profile& run : runs) merger.Add(run);
  Profile sum = merger.Take();
  sum.provenance = runs.front().provenance;
  sum.runs = std::make_shared<const std::vector<Profile>>(std::move(runs));
  return sum;
}

class Compared {
 public:
  Compared(const Profile& before, const Profile& after) : store_(DescriptionsOf(after), {}) {
    store_.Add(after);
    store_.EndInterval(0);
    store_.SetBaseline(std::make_shared<Profile>(before));
  }

  Comparison comparison() { return store_.Snapshot(0, query).comparisons.front(); }
  // `parse +100%`, in the table's order.
  std::vector<std::string> Flagged(Measure measure = Measure::kOverhead) {
    const Table table = store_.Snapshot(0, query);
    std::vector<std::string> flagged;
    for (const Row& row : table.rows) {
      const Change change = table.ChangeOf(row, measure);
      if (change.significant) flagged.push_back(CellsOf(table, row) + " " + RelativeChangeText(change));
    }
    return flagged;
  }
  std::vector<std::string> FlaggedInTree() {
    const CallTree tree = store_.Tree(0, query, {});
    std::vector<std::string> flagged;
    for (size_t node = 1; node < tree.nodes.size(); ++node) {
      const Change& change = tree.nodes[node].change;
      if (change.significant)
        flagged.push_back(tree.Label(tree.nodes[node]) + " " + RelativeChangeText(change));
    }
    return flagged;
  }
  std::vector<std::string> Regressions(double percent) {
    const StatusOr<std::vector<Regression>> found = FindRegressions(store_, query, percent);
    if (!found.ok()) return {MessageOf(found.status())};
    std::vector<std::string> names;
    for (const Regression& regression : *found) names.push_back(regression.what);
    return names;
  }

  Query query = QueryOf({.sort = "sym"});

 private:
  ProfileStore store_;
};

TEST(Baseline, FlagsAllOfAProgramThatIsTwiceAsSlow) {
  Compared compared(ComparedProfile({{"main;parse", 400}, {"main;render", 300}}),
                    ComparedProfile({{"main;parse", 800}, {"main;render", 590}}));
  EXPECT_EQ(TotalChangeText(compared.comparison()), "0.70 s → 1.39 s, +99%");
  EXPECT_TRUE(compared.comparison().total().significant);
  EXPECT_THAT(compared.Flagged(), ElementsAre("parse +100%", "render +97%"));
  EXPECT_THAT(compared.FlaggedInTree(), ElementsAre("main +99%", "parse +100%", "render +97%"));
  EXPECT_THAT(compared.Regressions(45), ElementsAre("the total", "parse"));
  EXPECT_THAT(compared.Regressions(100), IsEmpty());
}

TEST(Baseline, DoesNotAccuseTheUnchangedWhenOneFunctionGetsFaster) {
  // Also when the machine is a little slower, however many samples there are.
  Compared compared(ComparedProfile({{"parse", 400'000}, {"render", 600'000}}),
                    ComparedProfile({{"parse", 424'000}, {"render", 200'000}}));
  EXPECT_THAT(compared.Flagged(), ElementsAre("render -67%"));
  EXPECT_THAT(compared.Regressions(0), IsEmpty());
}

TEST(Baseline, ComparesWindowsByRate) {
  Compared compared(ComparedProfile({{"parse", 1000}, {"render", 1000}}, kOfWindow, 10),
                    ComparedProfile({{"parse", 3000}, {"render", 6000}}, kOfWindow, 30));
  EXPECT_EQ(TotalChangeText(compared.comparison()), "200 ms/s → 300 ms/s, +50%");
  EXPECT_THAT(compared.Flagged(), ElementsAre("render +100%"));
  compared.query.basis = Basis::kShares;
  EXPECT_THAT(compared.Flagged(), testing::UnorderedElementsAre("render +33%", "parse -33%"));
}

TEST(Baseline, ChoosesWhatToCompareBy) {
  constexpr Provenance::Span kUntold = Provenance::Span::kUnknown;
  const auto basis = [](Provenance::Span old_span, double old_seconds, Provenance::Span span,
                        double seconds) {
    return Compared(ComparedProfile({{"f", 9}}, old_span, old_seconds),
                    ComparedProfile({{"f", 9}}, span, seconds))
        .comparison()
        .basis();
  };
  EXPECT_EQ(basis(kOfRun, 1, kOfRun, 2), Basis::kTotals);
  EXPECT_EQ(basis(kOfRun, 1, kOfWindow, 2.5), Basis::kRates);
  EXPECT_EQ(basis(kUntold, 0, kUntold, 0), Basis::kTotals);
  EXPECT_EQ(basis(kUntold, 0.7, kUntold, 1.39), Basis::kTotals);
  EXPECT_EQ(basis(kUntold, 10.01, kUntold, 30.15), Basis::kRates);
  EXPECT_EQ(basis(kUntold, 0, kOfWindow, 5), Basis::kShares);

  Profile cycles = ComparedProfile({{"f", 9}});
  cycles.events[0].description = {.name = "cycles"};
  EXPECT_EQ(Compared(cycles, ComparedProfile({{"f", 9}})).comparison().basis(), Basis::kShares);
}

TEST(Baseline, MatchesARebuiltBinaryByNameAndMarksWhatIsNewAndGone) {
  MadeUpSamples before({});
  before.Add("main;same", 500);
  before.Add("main;old", 300);
  before.Add("main;_ZN3app4work17h0123456789abcdefE", 200);
  before.store().EndInterval(1.5);
  MadeUpSamples after({});
  after.build_id = "02";
  after.Add("main;same", 500);
  after.Add("main;fresh", 100);
  after.Add("main;_ZN3app4work17hfedcba9876543210E", 400);
  after.store().EndInterval(2.5);
  Compared compared(before.store().Export({}), after.store().Export({}));
  compared.query = QueryOf({.sort = "dso,sym"});
  EXPECT_THAT(compared.Flagged(), ElementsAre("demo old gone", "demo app::work +100%", "demo fresh new"));
  EXPECT_THAT(compared.FlaggedInTree(), ElementsAre("app::work +100%", "fresh new", "old gone"));

  CompareWith(before, after);
  const Table table = after.Ask(compared.query);
  EXPECT_DOUBLE_EQ(table.ChangeOf(table.rows[0], Measure::kOverhead).share, -30);
  EXPECT_NEAR(table.ChangeOf(table.rows[3], Measure::kOverhead).per_second, -133'333, 1);
  after.store().SetBaseline(nullptr);
  EXPECT_THAT(RowOrder(after.Ask(compared.query)), ElementsAre("demo same", "demo app::work", "demo fresh"));
}

TEST(Baseline, OneLongWaitIsNotEvidence) {
  MadeUpSamples before({});
  MadeUpSamples after({});
  for (MadeUpSamples* const samples : {&before, &after}) samples->Add("poll", 5000);
  after.Add("fsync", 1, {.period = 1'000'000});
  CompareWith(before, after);
  Query query = QueryOf({.sort = "sym"});
  for (const Basis basis : {Basis::kTotals, Basis::kShares}) {
    query.basis = basis;
    const Table table = after.Ask(query);
    for (const Row& row : table.rows) EXPECT_FALSE(table.ChangeOf(row, Measure::kOverhead).significant);
  }
}

TEST(Baseline, LostSamplesAreNotASpeedUp) {
  Profile lossy = ComparedProfile({{"parse", 2000}, {"render", 2000}});
  lossy.events[0].counts.lost = 4000;
  EXPECT_THAT(Compared(lossy, ComparedProfile({{"parse", 4000}, {"render", 4000}})).Regressions(0),
              IsEmpty());
}

TEST(Baseline, TheSpreadOfAFolderIsItsNoise) {
  const auto folder = [](const std::vector<uint64_t>& erratic, uint64_t steady) {
    std::vector<Profile> runs;
    for (const uint64_t count : erratic)
      runs.push_back(ComparedProfile({{"main;gc", count}, {"main;parse", steady}}));
    return FolderOf(std::move(runs));
  };
  // One run against one other would flag gc and miss parse.
  EXPECT_THAT(Compared(ComparedProfile({{"gc", 1000}, {"parse", 9000}}),
                       ComparedProfile({{"gc", 2000}, {"parse", 9540}}))
                  .Flagged(),
              ElementsAre("gc +100%"));
  Compared compared(folder({1000, 2500, 500, 2000, 1500}, 9000), folder({2000, 3000, 1000, 2000}, 9540));
  compared.query = QueryOf({.sort = "sym", .children = true});
  EXPECT_EQ(TotalChangeText(compared.comparison()), "10.5 s → 11.5 s, +9.9%");
  EXPECT_EQ(BasisText(compared.comparison()), "mean totals of 5 and 4 runs");
  EXPECT_THAT(compared.Flagged(Measure::kChildren), ElementsAre("parse +6.0%"));
  EXPECT_THAT(compared.FlaggedInTree(), ElementsAre("parse +6.0%"));
  // A single run borrows the other side's spread.
  EXPECT_THAT(Compared(folder({1000, 2500, 500, 2000, 1500}, 9000),
                       ComparedProfile({{"main;gc", 2600}, {"main;parse", 9000}}))
                  .Flagged(),
              IsEmpty());
}

TEST(Provenance, AnExportNamesItsFiltersButNoCommandLine) {
  MadeUpSamples samples({});
  const Filter filter{.comms = {"make"},
                      .zooms = {{.key = {.kind = SortKey::Kind::kCommandLine}, .label = "cc -DKEY=hunter2"}}};
  EXPECT_THAT(samples.store().Export({.filter = filter}).provenance.filters,
              ElementsAre("--comms make", "one command line"));
}

TEST(Gate, JudgesOnlyWhatTheFilterKeepsAndNeverPassesBlind) {
  Compared compared(ComparedProfile({{"mine", 1000}, {"theirs", 1000}}),
                    ComparedProfile({{"mine", 1000}, {"theirs", 3000}}));
  EXPECT_THAT(compared.Regressions(1), ElementsAre("the total", "theirs"));
  compared.query.filter.symbols = {"mine"};
  EXPECT_THAT(compared.Regressions(1), IsEmpty());
  compared.query.filter.symbols = {"misspelt"};
  EXPECT_THAT(compared.Regressions(1), ElementsAre(testing::HasSubstr("nothing to judge")));
}

TEST(Gate, CountsNamelessCodeByModule) {
  const auto stripped = [](uint64_t start, uint64_t count) {
    MadeUpSamples samples({});
    Names& names = samples.store().names();
    const Function nameless{.module = names.Intern(Module{.name = "tool"}), .start = {start}};
    samples.Add(std::array{names.Intern(Frame{.function = names.Intern(nameless)})}, count, {});
    samples.Add("named", 9000);
    return samples.store().Drain();
  };
  EXPECT_THAT(Compared(stripped(0x1000, 1000), stripped(0x1040, 1000)).Regressions(1), IsEmpty());
  EXPECT_THAT(Compared(stripped(0x1000, 1000), stripped(0x1040, 1500)).Regressions(1),
              ElementsAre("the nameless code of tool"));
}

// Five seconds at the default rate, of four functions that hold a quarter each. Each sample falls in any of
// them at random, which is the noisiest that sampling gets. The machine's speed varies, and each function's a
// little.
class SimulatedProgram {
 public:
  SimulatedProgram(double machine_spread, double rate) : machine_spread_(machine_spread), rate_(rate) {}

  Profile Run(double slowdown) {
    std::array<double, 4> seconds{};
    const double machine = 1 + machine_spread_ * normal_(random_);
    for (double& own : seconds) own = 1.25 * machine * (1 + 0.005 * normal_(random_));
    seconds[0] *= 1 + slowdown;
    double left = seconds[0] + seconds[1] + seconds[2] + seconds[3];
    auto samples = static_cast<int>(left * rate_);
    SamplesByStack stacks;
    for (size_t i = 0; i < seconds.size(); left -= seconds[i++]) {
      const int own = std::binomial_distribution(samples, std::min(seconds[i] / left, 1.0))(random_);
      stacks[fmt::format("f{}", i)] = own;
      samples -= own;
    }
    return ComparedProfile(stacks);
  }

  // Of a hundred pairs.
  double GateFailures(int pairs, double slowdown, int runs = 1) {
    const auto side = [&](double of_side) {
      std::vector<Profile> profiles;
      for (int run = 0; run < runs; ++run) profiles.push_back(Run(of_side));
      return runs == 1 ? profiles.front() : FolderOf(std::move(profiles));
    };
    int failures = 0;
    for (int pair = 0; pair < pairs; ++pair) {
      const Profile before = side(0);
      failures += Compared(before, side(slowdown)).Regressions(1).empty() ? 0 : 1;
    }
    return 100.0 * failures / pairs;
  }

 private:
  const double machine_spread_, rate_;
  std::mt19937 random_{7};
  std::normal_distribution<> normal_;
};

TEST(Gate, FailsAtMostTwiceInAHundredPairsOfUnchangedRuns) {
  EXPECT_LE(SimulatedProgram(0.01, 997).GateFailures(300, 0), 2);
  EXPECT_LE(SimulatedProgram(0.02, 3999).GateFailures(200, 0), 2);
  EXPECT_LE(SimulatedProgram(0.05, 997).GateFailures(100, 0, /*runs=*/5), 2);
}

TEST(Gate, CatchesFifteenPercentInAQuarterOfFiveSeconds) {
  EXPECT_GE(SimulatedProgram(0.01, 997).GateFailures(100, 0.15), 70);
  EXPECT_GE(SimulatedProgram(0.01, 3999).GateFailures(100, 0.15), 97);
  EXPECT_GE(SimulatedProgram(0.01, 997).GateFailures(50, 0.15, /*runs=*/3), 90);
}

}  // namespace
}  // namespace ptop
