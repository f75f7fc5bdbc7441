#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "tests/support/paths.h"
#include "tests/support/subprocess.h"
#include "tests/system/recordings/report_rows.h"

namespace ptop {
namespace {

// perf records a program here and now, and both tools report on the file.
class FreshRecording : public testing::Test {
 protected:
  // False, with the test skipped, where perf or this machine cannot do that.
  bool Record(const std::string& options, const std::string& output = "-o perf.data") {
    const Outcome outcome = RunShell(fmt::format("HOME=$PWD perf record -q -N --no-bpf-event {} {} -- '{}'",
                                                 options, output, ProgramPath("recorded_work")),
                                     directory_.path());
    if (outcome.status != 0) [&] { GTEST_SKIP() << "perf record failed: " << outcome.err; }();
    return outcome.status == 0;
  }

  // Elsewhere perf picks among aliases by other rules, and has a row for each nameless address.
  void ExpectPerfsFigures(size_t events, const std::string& options = "--no-children") {
    const std::vector<ReportedRows> theirs = RowsByPerf(path_, "dso,symbol", options);
    std::vector<ReportedRows> ours = RowsByPtop(path_, "dso,symbol", options);
    ASSERT_EQ(theirs.size(), events);
    ASSERT_EQ(ours.size(), events);
    EXPECT_TRUE(theirs[0].contains("recorded_work|spin"));
    for (size_t event = 0; event < events; ++event) {
      EXPECT_EQ(TotalOfRows(ours[event]), TotalOfRows(theirs[event]));
      for (const char* function : {"main", "light", "heavy", "spin", "touch_pages"}) {
        const std::string name = fmt::format("recorded_work|{}", function);
        const ReportedRow wanted = theirs[event].contains(name) ? theirs[event].at(name) : ReportedRow();
        const ReportedRow got = ours[event][name];
        EXPECT_EQ(std::pair(got.samples, got.period), std::pair(wanted.samples, wanted.period)) << name;
        EXPECT_NEAR(got.children, wanted.children, kChildrenTolerance) << name;
      }
    }
    EXPECT_EQ(RowsByPtop(path_, "comm,dso"), RowsByPerf(path_, "comm,dso"));
  }

  // A sample or two fall where one of the unwinders has nothing to go on.
  static constexpr double kChildrenTolerance = 1;
  TempDir directory_;
  std::string path_ = directory_ / "perf.data";
};

TEST_F(FreshRecording, WithFramePointers) {
  if (Record("-e cpu-clock -g")) ExpectPerfsFigures(1, "--children");
}

TEST_F(FreshRecording, WithStackDumps) {
  if (Record("-e cpu-clock --call-graph dwarf")) ExpectPerfsFigures(1, "--children");
}

TEST_F(FreshRecording, Compressed) {
  if (Record("-e cpu-clock --call-graph dwarf -z")) ExpectPerfsFigures(1, "--children");
}

TEST_F(FreshRecording, InADirectory) {
  if (Record("-e cpu-clock -g --threads")) ExpectPerfsFigures(1, "--children");
}

TEST_F(FreshRecording, FromAPipe) {
  if (!Record("-e cpu-clock -g", "-o - >perf.data")) return;
  ExpectPerfsFigures(1);  // perf has no Children for a pipe.
  const std::string report = fmt::format("'{}' report --format folded -i", PtopPath());
  EXPECT_EQ(RunShell("cat perf.data | " + report + " -", directory_.path()).out,
            RunShell(report + " perf.data", directory_.path()).out);
}

TEST_F(FreshRecording, OfAGroup) {
  if (Record("-e '{cpu-clock,page-faults}'")) ExpectPerfsFigures(2);
}

TEST_F(FreshRecording, WithLeaderSampling) {
  if (Record("-e '{cpu-clock,page-faults,task-clock}:S' -g")) ExpectPerfsFigures(3, "--children");
}

TEST_F(FreshRecording, WithATracepoint) {
  if (Record("-e cpu-clock -e sched:sched_process_exit -g")) ExpectPerfsFigures(2, "--children");
}

TEST_F(FreshRecording, WithInterruptRegisters) {
  if (RunShell("uname -m").out != "x86_64\n") GTEST_SKIP() << "the program pins a register of x86-64";
  if (!Record("-e cpu-clock:u -I")) return;
  ReportedRows by_register = RowsByPtop(path_, "symbol,reg.r12").at(0);
  EXPECT_GT(by_register["spin|0x11"].samples, 0U);
  EXPECT_GT(by_register["spin|0x33"].samples, by_register["spin|0x11"].samples);
  const std::string count =
      RunShell("perf script -F sym,ip,iregs | grep -w spin | grep -c 'R12:0x33 '", directory_.path()).out;
  EXPECT_EQ(fmt::format("{}\n", by_register["spin|0x33"].samples), count);
}

TEST_F(FreshRecording, InATimeWindow) {
  // Without its cache of build ids, perf 7 leaves out the times that it needs for a window in percent.
  if (!Record("-e cpu-clock --timestamp-boundary --buildid-cache")) return;
  const std::string window = "--no-children --time 25%-50%,80%-100%";
  EXPECT_EQ(RowsByPtop(path_, "comm,dso", window), RowsByPerf(path_, "comm,dso", window));
}

TEST_F(FreshRecording, CutShortStillHasItsNames) {
  if (!Record("-e cpu-clock --call-graph dwarf")) return;
  std::filesystem::resize_file(path_, std::filesystem::file_size(path_) * 3 / 4);
  const Outcome outcome = RunPtop({"report", "-i", path_, "--format", "folded"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, testing::HasSubstr("cut short"));
  EXPECT_THAT(outcome.out, testing::HasSubstr("main;light;spin"));
}

}  // namespace
}  // namespace ptop
