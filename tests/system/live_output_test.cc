// Plain output from live sampling, a command's own output, and the ways that a run ends.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

// The first event of each whole line.
std::vector<nlohmann::json> PrintedTables(const std::string& output) {
  std::vector<nlohmann::json> tables;
  for (const std::string_view line :
       Split(std::string_view(output).substr(0, output.rfind('\n') + 1), '\n')) {
    tables.push_back(nlohmann::json::parse(line).at("events").at(0));
  }
  return tables;
}

double PrintedChildren(const nlohmann::json& table, const std::string& symbol) {
  for (const nlohmann::json& row : table.at("rows")) {
    if (row.at("symbol") == symbol) return row.at("overhead_children");
  }
  return 0;
}

class LiveOutput : public testing::Test {
 protected:
  // Starts split, waits until it is well into main, and gives its id.
  std::string StartSplit() {
    split_.emplace(std::vector<std::string>{ProgramPath("split"), "120"});
    std::string pid = std::to_string(split_->pid());
    EXPECT_TRUE(Eventually([&] {
      constexpr size_t kUserTimeField = 13;
      const std::string stat = ReadFile("/proc/" + pid + "/stat").value();
      return ParseInteger<int>(Split(stat, ' ').at(kUserTimeField)) > 2;
    }));
    return pid;
  }

  Outcome Shell(const std::string& script) const {
    return RunShell("ptop='" + PtopPath() + "'; " + script, folder_.path());
  }

  std::optional<Subprocess> split_;
  TempDir folder_;
};

TEST_F(LiveOutput, ChildrenAreRightAtEveryRefresh) {
  constexpr int kEnoughSamples = 8000;  // Three points are then over five standard deviations.
  Subprocess ptop({PtopPath(), "-g", "--children", "-e", "cpu-clock", "-F", "2999", "-d", "0.2", "--format",
                   "json", "-p", StartSplit()});
  const auto has_enough = [&] {
    const std::vector<nlohmann::json> tables = PrintedTables(ptop.out());
    return tables.size() >= 8 && tables.back().at("samples") >= kEnoughSamples;
  };
  ASSERT_TRUE(Eventually(has_enough, std::chrono::seconds(100))) << ptop.err();
  kill(ptop.pid(), SIGINT);
  const Outcome outcome = ptop.Wait();
  EXPECT_EQ(outcome.status, 0);
  for (const nlohmann::json& table : PrintedTables(outcome.out)) {
    if (table.at("samples") == 0) continue;
    EXPECT_GE(PrintedChildren(table, "main"), 99) << table;
    if (table.at("samples") < kEnoughSamples) continue;
    EXPECT_NEAR(PrintedChildren(table, "parse"), 60, 3);
    EXPECT_NEAR(PrintedChildren(table, "render"), 30, 3);
    EXPECT_NEAR(PrintedChildren(table, "flush"), 10, 3);
  }
}

TEST_F(LiveOutput, IterationsCountTablesAndADurationGivesOne) {
  const std::string pid = StartSplit();
  EXPECT_EQ(PrintedTables(RunPtop({"top", "-p", pid, "-d.1", "--iterations=3", "--format=json"}).out).size(),
            3U);
  const std::vector<nlohmann::json> report =
      PrintedTables(RunPtop({"-p", pid, "-d.1", "--duration=0.5", "--format=json"}).out);
  ASSERT_EQ(report.size(), 1U);
  int in_rows = 0;
  for (const nlohmann::json& row : report[0].at("rows")) in_rows += row.at("samples").get<int>();
  EXPECT_EQ(in_rows, report[0].at("samples")) << "a report must not decay";
}

TEST_F(LiveOutput, UserCallchainsLeaveOutTheKernelsCallers) {
  const Outcome outcome =
      Shell("$ptop -g --user-callchains --format folded --duration 1 dd if=/dev/zero of=/dev/null");
  EXPECT_THAT(outcome.out, testing::HasSubstr("dd;"));
  EXPECT_THAT(outcome.out, testing::Not(testing::HasSubstr("_[k];")));
}

TEST_F(LiveOutput, EndsWhenTheTargetDoes) {
  Subprocess ptop({PtopPath(), "-p", StartSplit(), "-d", "0.1"});
  ASSERT_TRUE(Eventually([&] { return ptop.out().find("spin") != std::string::npos; })) << ptop.err();
  split_.reset();
  const Outcome outcome = ptop.Wait();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, testing::HasSubstr("exited"));
  EXPECT_EQ(outcome.out.find('\x1b'), std::string::npos);
}

TEST_F(LiveOutput, ACommandKeepsItsStatusInputAndOutput) {
  const Outcome shared = Shell("echo typed | $ptop --format json sh -c 'cat; exit 7'");
  EXPECT_EQ(shared.status, 7);
  EXPECT_EQ(PrintedTables(shared.out).size(), 1U);
  EXPECT_THAT(shared.err, testing::HasSubstr("typed\n"));
  EXPECT_EQ(Shell("$ptop -o out.json -- echo own").out, "own\n");
  EXPECT_EQ(Shell("$ptop -- sh -c 'kill -TERM $$'").status, 128 + SIGTERM);
  EXPECT_EQ(Shell("$ptop --duration 0.1 -- sleep 100").status, 0);
}

TEST_F(LiveOutput, SignalsStillLeaveTheReport) {
  std::signal(SIGHUP, SIG_DFL);  // In case the tests run under nohup.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    const TempDir folder;
    Subprocess ptop({PtopPath(), "-o", "out.json", "--", "sh", "-c", "echo started; exec sleep 100"},
                    folder.path());
    ASSERT_TRUE(Eventually([&] { return ptop.out() == "started\n"; })) << ptop.err();
    EXPECT_FALSE(ReadFile(folder / "out.json").ok());
    kill(ptop.pid(), signal);
    ptop.Wait();
    EXPECT_EQ(PrintedTables(ReadFile(folder / "out.json").value_or("")).size(), 1U) << signal;
  }
}

TEST_F(LiveOutput, AnUnwritableFileFailsBeforeTheCommandRuns) {
  const Outcome outcome = Shell("$ptop -o missing/out.html -- echo ran");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out + outcome.err, "ptop: cannot write missing/out.html: No such file or directory\n");
}

TEST_F(LiveOutput, NoExportHoldsArgumentsUnlessAsked) {
  const Outcome outcome = Shell(R"(
      busy='i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done'
      outputs() { echo -o $1.txt -o $1.json -o $1.folded -o $1.html -o $1.pb.gz; }
      $ptop -g $(outputs live) -- /bin/sh -c "$busy" hunter2 && $ptop report -i live.pb.gz $(outputs saved) &&
      $ptop -s cmdline -o asked.txt --duration 0.5 -- /bin/sh -c 'while :; do :; done' hunter2 &&
      gzip -d *.gz && grep -al hunter2 *; head -n 1 live.txt)");
  EXPECT_EQ(outcome.out, "asked.txt\n# Profile of sh\n") << outcome.err;
}

TEST_F(LiveOutput, AWrongFoldedEventIsRefusedWithoutWaitingForTheEnd) {
  const Outcome outcome =
      RunPtop({"-e", "cpu-clock", "--format=folded", "--folded-event=clock", "sleep", "1000"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, testing::HasSubstr("'clock' is not one of cpu-clock"));
}

TEST_F(LiveOutput, AWordThatIsNoProgramGetsAdvice) {
  EXPECT_THAT(RunPtop({"reprot"}).err, testing::HasSubstr("are: report diff"));
  EXPECT_THAT(RunPtop({"perf.data"}).err, testing::HasSubstr("ptop report -i perf.data"));
}

TEST_F(LiveOutput, TheFileBelongsToWhoeverCalledSudo) {
  if (geteuid() != 0) GTEST_SKIP() << "needs root";
  ASSERT_EQ(Shell("SUDO_UID=4321 SUDO_GID=8765 $ptop -o out.folded true").status, 0);
  struct stat file {};
  ASSERT_EQ(stat((folder_ / "out.folded").c_str(), &file), 0);
  EXPECT_EQ(file.st_uid, 4321U);
  EXPECT_EQ(file.st_gid, 8765U);
}

TEST_F(LiveOutput, AClosedPipeEndsItQuietly) {
  const Outcome outcome = Shell("($ptop -d 0.05 -p " + StartSplit() + "; echo status $? >&2) | head -n 1");
  EXPECT_THAT(outcome.err, testing::EndsWith("status 0\n"));
  EXPECT_THAT(outcome.err, testing::Not(testing::HasSubstr("pipe")));
}

TEST_F(LiveOutput, TheViewHoldsBackACommandsOutputAndKeepsTheKeys) {
  SKIP_WITHOUT_TOOL("script");
  folder_.Write(
      "job",
      "trap '' TERM; echo first; echo 2nd line >/dev/stderr; [ -t 0 ] || echo no keyboard; : >done; exit 3");
  const Outcome outcome = Shell(
      "(until [ -e done ]; do sleep 0.1; done; while printf q; do sleep 0.2; done) | "
      "TERM=xterm script -qec \"$ptop sh job\" /dev/null");
  EXPECT_EQ(outcome.status, 3);
  const size_t view_end = outcome.out.rfind("\x1b[?1049l");
  ASSERT_NE(view_end, std::string::npos) << outcome.out;
  std::string afterwards = outcome.out.substr(view_end);
  std::erase(afterwards, 'q');  // The terminal echoes those that come late.
  EXPECT_THAT(afterwards, testing::ContainsRegex("first\r\n.*2nd line\r\n.*no keyboard\r\n"));
  EXPECT_THAT(outcome.out.substr(0, view_end), testing::Not(testing::HasSubstr("2nd line")));
}

}  // namespace
}  // namespace ptop
