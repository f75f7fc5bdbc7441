#include <fmt/format.h>
#include <gmock/gmock.h>

#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>

#include "arch/architecture.h"
#include "base/files.h"
#include "tests/system/live_rig.h"

namespace ptop {
namespace {

enum class Viewer { kRoot, kUser, kUserWithoutPerf };

std::string NameOfViewer(const testing::TestParamInfo<Viewer>& viewer) {
  return std::array{"Root", "User", "UserWithoutPerf"}[static_cast<size_t>(viewer.param)];
}

class HungProcess : public LiveTargets, public testing::WithParamInterface<Viewer> {
 protected:
  void SetUp() override {
    if (HostArch() != Arch::kX86_64) GTEST_SKIP() << "the stacks that it expects are those of x86-64";
    if (GetParam() == Viewer::kUser && ReadFile("/proc/sys/kernel/perf_event_paranoid").value_or("") != "2\n")
      GTEST_SKIP() << "needs paranoid 2";
    LiveTargets::SetUp();
    if (IsSkipped()) return;
    ASSERT_EQ(
        Script(fmt::format("cd '{}' && cp stuck naps without_perf '{}'", ProgramPath(""), folder_.path()))
            .status,
        0);
  }

  // $owner starts the program, and $ptop is run by the viewer. `stuck` leaves its pid in $pid.
  Outcome Look(const std::string& script) const {
    return Script(fmt::format(R"sh(
        owner="{}"; ptop="$owner {} ./ptop"
        stuck() {{
          "$@" > said & pid=$!
          trap 'kill -9 $pid' EXIT
          await 'grep -q ready said && ! grep -q running /proc/$pid/task/*/syscall'
        }}
        {})sh",
                              GetParam() == Viewer::kRoot ? "" : "$stranger",
                              GetParam() == Viewer::kUserWithoutPerf ? "./without_perf" : "", script));
  }
  static bool YamaForbids() {
    return GetParam() != Viewer::kRoot &&
           ReadFile("/proc/sys/kernel/yama/ptrace_scope").value_or("0\n") != "0\n";
  }
};

TEST_P(HungProcess, ShowsAtOnceWhereEveryThreadIsAndWakesNone) {
  if (YamaForbids()) GTEST_SKIP() << "needs ptrace_scope 0";
  const Outcome outcome = Look(R"sh(
      stuck $owner ./stuck places
      turns() { cat /proc/$pid/task/*/schedstat; }
      before=$(turns)
      $ptop --wall -g -K --duration 0.3 --format folded -p $pid
      [ "$(turns)" = "$before" ])sh");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const double each = FoldedSeconds(outcome.out) / 7;
  EXPECT_GT(each, 0.25) << outcome.out;
  for (const char* const place :
       {";main;", ";in_read;read_pipe;", ";in_sleep;", ";in_poll;", ";in_sparse_frame;sparse_frame;",
        ";in_grown_frame;grown_frame;", ";in_depth;descend;"})
    EXPECT_NEAR(FoldedSeconds(outcome.out, place), each, each / 20) << place << "\n" << outcome.out;
}

TEST_P(HungProcess, ADeadlockIsNamed) {
  if (YamaForbids()) GTEST_SKIP() << "needs ptrace_scope 0";
  const Outcome outcome =
      Look("stuck $owner ./stuck deadlock; $ptop --wall -g --duration 0.4 --stdio -p $pid 2>&1");
  EXPECT_THAT(outcome.out,
              testing::ContainsRegex("deadlock: alpha .* beta .* gamma .* 1 thread stuck behind"));
}

INSTANTIATE_TEST_SUITE_P(Viewers, HungProcess,
                         testing::Values(Viewer::kRoot, Viewer::kUser, Viewer::kUserWithoutPerf),
                         NameOfViewer);

using UnprivilegedWaits = HungProcess;

TEST_P(UnprivilegedWaits, HaveTheirTrueTimesAndSayWhatIsMissing) {
  const Outcome outcome = Look("$ptop --wall -g -o wall.pb.gz -- ./naps");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, testing::HasSubstr(GetParam() == Viewer::kUser ? "wakers are not shown"
                                                                          : "only /proc is read"));
  double in_long = 0, in_short = 0, running = 0, runnable = 0;
  std::istringstream(outcome.err.substr(outcome.err.find("truth") + 5)) >> in_long >> in_short >> running >>
      runnable;

  const Outcome by_state =
      Script("$stranger ./ptop report -i wall.pb.gz --format json -s state --no-children");
  const nlohmann::json report = nlohmann::json::parse(by_state.out);
  std::map<std::string, double> seconds;
  for (const nlohmann::json& row : report["events"][0]["rows"])
    seconds[row["state"].get<std::string>()] = row["period"].get<double>() / 1e9;
  // The program cannot measure its own start, nor can looks from outside see its last moments.
  constexpr double kEdges = 0.06;
  EXPECT_NEAR(seconds["running"], running, kEdges);
  EXPECT_NEAR(seconds["runnable"], runnable, kEdges + runnable / 10);
  EXPECT_NEAR(seconds["blocked"], in_long + in_short, kEdges);

  const std::string folded =
      Script("$stranger ./ptop report -i wall.pb.gz --format folded | grep -v 'waiting for a CPU'").out;
  EXPECT_NEAR(FoldedSeconds(folded, ";main;long_nap;"), in_long, 2 * kEdges) << folded;
  EXPECT_NEAR(FoldedSeconds(folded, "select"), in_short, 2 * kEdges) << folded;
}

using AnotherUsersWaits = HungProcess;

TEST_P(AnotherUsersWaits, HaveTheirTimeButNoStacks) {
  const Outcome outcome =
      Look("stuck ./stuck places; $ptop --wall -g --duration 0.2 --format folded -p $pid");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_GT(FoldedSeconds(outcome.out), 7 * 0.15) << outcome.out;
  EXPECT_THAT(outcome.err, testing::ContainsRegex("stacks of some blocked threads may not be read: .*sudo"));
}

INSTANTIATE_TEST_SUITE_P(Viewers, AnotherUsersWaits, testing::Values(Viewer::kUserWithoutPerf), NameOfViewer);
INSTANTIATE_TEST_SUITE_P(Viewers, UnprivilegedWaits, testing::Values(Viewer::kUser, Viewer::kUserWithoutPerf),
                         NameOfViewer);

}  // namespace
}  // namespace ptop
