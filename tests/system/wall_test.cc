#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>

#include "tests/system/live_rig.h"

namespace ptop {
namespace {

// A profile of the program `waits`, and what that measured of itself.
class WallClock : public LiveTargets {
 protected:
  void Profile(const std::string& arguments, const std::string& before = "", const std::string& after = "") {
    const Outcome run = Script(fmt::format("cp '{}' .\n{}\n./ptop {}; status=$?\n{}\nexit $status",
                                           ProgramPath("waits"), before, arguments, after));
    if (run.status == 77) GTEST_SKIP() << "needs the cpu controller of cgroups";
    ASSERT_EQ(run.status, 0) << run.err;
    notes_ = run.err;
    truth_.clear();
    std::istringstream lines(run.out);
    for (std::string name; lines >> name;) lines >> truth_[name];
  }

  nlohmann::json Rows(const std::string& options) const {
    const Outcome report = Script("./ptop report -i wall.pb.gz --format json --percent-limit 0 " + options);
    EXPECT_EQ(report.status, 0) << report.err;
    return nlohmann::json::parse(report.out)["events"][0]["rows"];
  }

  // Of the rows that have these cells.
  static double Sum(const nlohmann::json& rows, const std::string& field,
                    const std::map<std::string, std::string>& cells) {
    double sum = 0;
    for (const nlohmann::json& row : rows) {
      const auto fits = [&](const auto& cell) { return row[cell.first] == cell.second; };
      if (std::ranges::all_of(cells, fits)) sum += row[field].get<double>();
    }
    return sum;
  }

  // Whether other programs took the CPU that its threads share.
  bool IsBusy() {
    return truth_["runnable"] > truth_["process_cpu"] - truth_["running"] + truth_["elapsed"] * 0.03;
  }

  void ExpectTheKernelsTotals() {
    const nlohmann::json rows = Rows("-s state --no-children --comms waits");
    const double running = Sum(rows, "period", {{"state", "running"}});
    const double runnable = Sum(rows, "period", {{"state", "runnable"}});
    // The program cannot measure its own start and end.
    const double unmeasured = std::max(Sum(rows, "period", {}) - truth_["elapsed"], 0.0) + 4e6;
    EXPECT_NEAR(Sum(rows, "period", {}), truth_["elapsed"], truth_["elapsed"] * 0.2);
    EXPECT_GE(Sum(rows, "period", {}), truth_["elapsed"] * 0.999);
    EXPECT_NEAR(running, truth_["running"], truth_["running"] * 0.02 + unmeasured) << rows;
    EXPECT_NEAR(runnable, truth_["runnable"], truth_["runnable"] * 0.02 + unmeasured) << rows;
  }

  std::map<std::string, double> truth_;
  std::string notes_;
};

class WallClockMixed : public WallClock, public testing::WithParamInterface<std::string> {};

TEST_P(WallClockMixed, EachKindOfWaitReadsAsLongAsItWas) {
  Profile("--wall -g -o wall.pb.gz -- ./waits kinds 1.5 " + GetParam());
  const nlohmann::json rows = Rows("-s symbol,state --children");
  const auto blocked_in = [&](const std::string& symbol) {
    return Sum(rows, "period_children", {{"symbol", symbol}, {"state", "blocked"}});
  };
  // On a busy machine ptop may come too late for a stack. It then says so, and gives the time to no other.
  const bool storms = !GetParam().empty();
  const double missed = storms ? blocked_in("[stack not sampled]") + 25e6 : 0;
  for (const std::string call : {"nap", "read_pipe", "take_lock", "flush_journal"}) {
    // A disk in memory hardly waits. In a storm, a fast disk's waits read low: docs/waiting.md has this
    // limit.
    if (call == "flush_journal" && (storms || truth_[call] < 10e6)) continue;
    EXPECT_LE(blocked_in(call), truth_[call] * 1.05 + (IsBusy() ? missed : 0)) << call;
    EXPECT_GE(blocked_in(call), truth_[call] * 0.95 - (IsBusy() ? missed : 0)) << call;
  }
  ExpectTheKernelsTotals();
}

TEST_P(WallClockMixed, StarvationIsToldFromAQuota) {
  const std::string rival = "taskset -c 0 ./waits spin 100 >/dev/null & rival=$!";
  Profile("--wall -g -o wall.pb.gz -- taskset -c 0 ./waits spin 0.7 " + GetParam(), rival, "kill $rival");
  ExpectTheKernelsTotals();
  nlohmann::json rows = Rows("-s symbol --no-children --comms waits");
  EXPECT_GT(Sum(rows, "period", {{"symbol", "[waiting for a CPU]"}}), truth_["runnable"] * 0.95);
  EXPECT_EQ(Sum(rows, "period", {{"symbol", "[held back by CPU quota]"}}), 0);

  constexpr std::string_view kQuota = R"sh(
      group=$(awk '$3 == "cgroup" && $4 ~ /(^|,)cpu(,|$)/ { print $2; exit }' /proc/mounts)
      [ -n "$group" ] || group=$(awk '$3 == "cgroup2" { print $2; exit }' /proc/mounts)
      group=$group/ptop-test-$$; mkdir $group || exit 77
      if [ -e $group/cpu.max ]; then echo 2000 20000 >$group/cpu.max
      elif [ -e $group/cpu.cfs_quota_us ]; then
        echo 20000 >$group/cpu.cfs_period_us; echo 2000 >$group/cpu.cfs_quota_us
      else rmdir $group; exit 77; fi)sh";
  Profile(
      fmt::format(
          R"(--wall -g -o wall.pb.gz -- taskset -c 0 sh -c "echo \$\$ >$group/cgroup.procs; exec ./waits spin 1 {}")",
          GetParam()),
      std::string(kQuota),
      R"(awk '/^throttled_time/ { print "held", $2 } /^throttled_usec/ { print "held", $2 "000" }' $group/cpu.stat
             rmdir $group)");
  if (IsSkipped()) return;
  rows = Rows("-s symbol --no-children --comms waits");
  // A thread that is blocked while its cgroup is throttled is not held back.
  const double held = std::min(truth_["held"], truth_["runnable"]);
  EXPECT_NEAR(Sum(rows, "period", {{"symbol", "[held back by CPU quota]"}}), held, held * 0.05 + 20e6)
      << rows;
}

INSTANTIATE_TEST_SUITE_P(WithShortWaits, WallClockMixed, testing::Values("", "storm"),
                         [](const auto& each) { return each.param.empty() ? "Alone" : "InAStorm"; });

TEST_F(WallClock, AWaitHasItsCallItsLockAndItsWaker) {
  Profile("--wall -g -o wall.pb.gz -- ./waits kinds 0.4");
  const nlohmann::json calls = Rows("-s symbol,lock --fields +waits,longest --no-children -K --comms waits");
  EXPECT_GT(Sum(calls, "period", {{"symbol", "pthread_mutex_lock"}, {"lock", "ledger_lock"}}), 0) << calls;
  EXPECT_EQ(Sum(calls, "period", {{"symbol", "schedule"}}), 0);
  const nlohmann::json rows = Rows("-s symbol,state,waker --fields +waits,longest --children");
  EXPECT_EQ(Sum(rows, "waits", {{"symbol", "nap"}, {"state", "blocked"}}), truth_["rounds"]);
  EXPECT_GE(Sum(rows, "longest", {{"symbol", "nap"}, {"state", "blocked"}}), 7e6);
  if (notes_.find("wakers are not shown") != notes_.npos) GTEST_SKIP() << notes_;
  for (const auto& [call, waker] : std::map<std::string, std::string>{
           {"nap", "[timer]"}, {"read_pipe", "feed_pipe"}, {"take_lock", "hold_lock"}}) {
    EXPECT_GT(Sum(rows, "period_children", {{"symbol", call}, {"waker", waker}}),
              Sum(rows, "period_children", {{"symbol", call}, {"state", "blocked"}}) * 0.8)
        << call << " was not woken by " << waker;
  }
}

TEST_F(WallClock, ThousandsOfThreadsThatBlockAtOnceAllGetTheirStacks) {
  Profile("--off-cpu -g -o wall.pb.gz -- ./waits crowd 2000");
  int with_stacks = 0;
  for (const nlohmann::json& row : Rows("-s tid,symbol --children --symbols usleep"))
    with_stacks += row["period_children"].get<double>() > 0.59e9;
  EXPECT_EQ(with_stacks, 2000) << notes_;
}

}  // namespace
}  // namespace ptop
