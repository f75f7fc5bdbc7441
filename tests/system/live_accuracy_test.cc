// Whether the shares and amounts of live sampling are right for the programs that most tempt it to go wrong.
#include <gmock/gmock.h>

#include <cstdlib>

#include "tests/system/live_rig.h"

namespace ptop {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kMakeSetIdProgram =
    "cp periodic set_id; chgrp 54321 set_id && chmod g+s set_id || exit 77\n";

class LiveAccuracy : public LiveTargets {};
class UnprivilegedLiveAccuracy : public UnprivilegedLiveTargets {};

double UnsampledPercent(const std::string& json) {
  constexpr std::string_view kKey = "\"unsampled\": ";
  const size_t at = json.find(kKey);
  return at == json.npos ? -1 : std::strtod(&json[at + kKey.size()], nullptr);
}

TEST_F(LiveAccuracy, AProgramThatIsTunedToTheRateGetsEqualShares) {
  // With per-task events that a child has inherited, and with per-CPU ones.
  for (const std::string target : {"", "-u $uid"}) {
    const Outcome run = Script("$folded " + target + " -- sh -c \"$stranger ./periodic 1003009 1000; :\"");
    const double total = FoldedSeconds(run.out, ";job");
    EXPECT_THAT(total, AllOf(testing::Gt(0.85), testing::Lt(1.5))) << target << run.err;
    for (int job = 0; job < 8; ++job)
      EXPECT_NEAR(FoldedSeconds(run.out, fmt::format(";job{}", job)) / total, 0.125, 0.06) << target << job;
  }
}

TEST_F(LiveAccuracy, BurstsOfPageFaultsGetTheirTrueShares) {
  const Outcome run =
      Script("./ptop -g -e page-faults --format folded -- sh -c './fault_bursts 8 1000 100000; :'");
  for (const char* function : {";quick", ";slow"})
    EXPECT_NEAR(FoldedSeconds(run.out, function) * 1e9, 8000, 300) << function << run.err;
}

TEST_F(LiveAccuracy, AFloodOfPageFaultsIsCountedAtABoundedCost) {
  const Outcome run =
      Script("./ptop -g -e page-faults --format json -- sh -c './fault_bursts 150 1000 0; :'");
  const int64_t lost = JsonEventCount(run.out, "page-faults", "lost");
  EXPECT_NEAR(JsonEventCount(run.out, "page-faults", "period"), 300'000, 9000 + 13 * lost) << run.out;
  EXPECT_LT(JsonEventCount(run.out, "page-faults", "samples"), 30'000);
}

TEST_F(LiveAccuracy, RareSoftwareEventsAreAllSampled) {
  const Outcome run = Script("./ptop -e page-faults --format json -- ./fault_bursts 1 5 0");
  EXPECT_GT(JsonEventCount(run.out, "page-faults", "samples"), 10);
  EXPECT_EQ(JsonEventCount(run.out, "page-faults", "samples"),
            JsonEventCount(run.out, "page-faults", "period"));
}

TEST_F(LiveAccuracy, RootFollowsASetIdProgramWithItsNames) {
  const Outcome run =
      Script(std::string(kMakeSetIdProgram) +
             "$folded -- sh -c './periodic 1000000 100; ./set_id 1000000 500; ./set_id 1000000 50'");
  if (run.status == 77) GTEST_SKIP() << "cannot make a set-ID program";
  EXPECT_THAT(FoldedSeconds(run.out, ";main;job"), AllOf(testing::Gt(0.52), testing::Lt(1.0))) << run.err;
  EXPECT_GT(FoldedSeconds(run.out, "set_id;_start"), 0.43) << run.out;
}

TEST_F(LiveAccuracy, ASteadyTargetHasNothingUnsampled) {
  EXPECT_EQ(UnsampledPercent(Script("./ptop -e cpu-clock --format json -- ./periodic 1000000 500").out), 0);
}

TEST_F(UnprivilegedLiveAccuracy, OthersHearHowMuchASetIdProgramTook) {
  for (const std::string event : {"cpu-clock", "page-faults"}) {
    const Outcome run = Script(std::string(kMakeSetIdProgram) + "$stranger ./ptop --format json -e " + event +
                               " -- sh -c './periodic 1000000 100; ./set_id 1000000 400; :'");
    if (run.status == 77) GTEST_SKIP() << "cannot make a set-ID program";
    // The truth is 80%. Time that a hypervisor steals from the visible part counts as sampled.
    EXPECT_THAT(UnsampledPercent(run.out), AllOf(testing::Gt(50), testing::Lt(90))) << event << run.out;
    EXPECT_THAT(run.err, HasSubstr("set-ID programs go partly unsampled"));
  }
}

TEST_F(UnprivilegedLiveAccuracy, HiddenKernelTimeCountsAsUnsampled) {
  for (const std::string event : {"cpu-clock", "page-faults"}) {
    const Outcome run = Script("$stranger ./ptop --format json -e " + event +
                               " -- dd if=/dev/urandom of=/dev/null bs=1M count=100");
    EXPECT_GT(UnsampledPercent(run.out), 80) << event << run.out;
  }
}

TEST_F(LiveTargets, APidCoversThePresentDescendantsUnlessThatIsTurnedOff) {
  const std::string script = R"(
      rm -f pid; sh -c 'sh -c "./split 100 & echo \$! >pid; wait"; :' & target=$!; ./chain 100 & other=$!
      await '[ -s pid ]'; $folded $option -p $target & ptop=$!; sampling $ptop
      busy $(cat pid) 10; kill $(cat pid) $other; wait)";
  EXPECT_THAT(Script(script).out, AllOf(HasSubstr(";main;parse"), Not(HasSubstr("chain;"))));
  EXPECT_THAT(Script("option=--no-inherit" + script).out, Not(HasSubstr("split;")));
}

TEST_F(LiveTargets, APidThatHasGoneFromAListIsAWarning) {
  const Outcome run = Script(R"(
      ./split 100 & target=$!; $folded -p 2147483647,$target & ptop=$!; opened $ptop split
      busy $target 5; kill $target; wait $ptop)");
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out, HasSubstr(";main;parse"));
  EXPECT_THAT(run.err, HasSubstr("2147483647 is no longer running"));
}

TEST_F(LiveTargets, UnitsAndContainersAreFoundByName) {
  const Outcome run = Script(std::string(kMakeCgroup) + R"sh(
      id=$(printf 'c0de%08d%052d' $$ 0); unit=$group/inner/web$$.service; box=$group/docker-$id.scope
      mkdir $unit $box
      both="(echo 0 >$unit/cgroup.procs; ./periodic 1000000 50); (echo 0 >$box/cgroup.procs; ./fork_storm 100 20)"
      $folded --unit web$$ -o unit.folded -- sh -c "$both" >/dev/null
      $folded --container $(echo $id | cut -c1-12) -o container.folded -- sh -c "$both" >/dev/null
      rmdir $unit $box $group/inner $group; ./ptop --unit web$$; ./ptop --container $id)sh");
  if (run.status == 77) GTEST_SKIP() << "cannot make a cgroup";
  EXPECT_THAT(ReadFile(folder_ / "unit.folded").value_or(run.err),
              AllOf(HasSubstr(";job"), Not(HasSubstr("fork_storm"))));
  EXPECT_THAT(ReadFile(folder_ / "container.folded").value_or(run.err),
              AllOf(HasSubstr(";short_job"), Not(HasSubstr("periodic"))));
  EXPECT_THAT(run.err, AllOf(HasSubstr("no unit web"), HasSubstr("no container c0de")));
}

TEST_F(LiveAccuracy, TheDaemonSamplesAUnitAtPeriodsThatDoNotRepeatEverySecond) {
  const Outcome run = Script(std::string(kMakeCgroup) + R"sh(
      unit=$group/job$$.service; mkdir $unit; : >empty.conf
      ./ptop daemon --config empty.conf --socket s --state-dir state --unit job$$ 2>log & daemon=$!
      await 'grep -q "history is in" log'; (echo 0 >$unit/cgroup.procs; ./periodic 1000000 500)
      kill $daemon; wait; rmdir $unit $group/inner $group
      ./ptop attach --state-dir state --since 5m --format json)sh");
  if (run.status == 77) GTEST_SKIP() << "cannot make a cgroup";
  const int64_t period = JsonEventCount(run.out, "cpu-clock", "period");
  EXPECT_THAT(period, AllOf(testing::Gt(350'000'000), testing::Lt(900'000'000))) << run.out << run.err;
  EXPECT_NE(period % (1'000'000'000 / 49), 0);
  EXPECT_THAT(run.out, HasSubstr("\"frequency\": 49"));
}

}  // namespace
}  // namespace ptop
