// The Node that is on the PATH.
#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// Of the period of the stacks that reach the program's `lap`, the share of those that hold `part`.
double ShareOfLaps(std::string_view folded, std::string_view part) {
  double of_part = 0, of_laps = 0;
  for (const std::string_view line : Split(folded, '\n')) {
    const auto period =
        static_cast<double>(ParseInteger<uint64_t>(line.substr(line.rfind(' ') + 1)).value_or(0));
    of_laps += line.find(";lap") != line.npos ? period : 0;
    of_part += line.find(part) != line.npos ? period : 0;
  }
  return of_laps == 0 ? 0 : of_part / of_laps;
}

void ExpectSharesOfLaps(const Outcome& run) {
  const std::string callers = ";run;descend;lap;<anonymous>;total;";
  EXPECT_NEAR(ShareOfLaps(run.out, callers + "forward;half"), 0.5, 0.13) << run.out << run.err;
  EXPECT_NEAR(ShareOfLaps(run.out, callers + "shop.größe"), 0.3, 0.13);
  EXPECT_NEAR(ShareOfLaps(run.out, callers + "fifth"), 0.2, 0.13);
  EXPECT_GT(ShareOfLaps(run.out, callers), 0.85);
}

class NodeJs : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_TOOL("node");
    if (geteuid() != 0) GTEST_SKIP() << "BPF needs root";
    std::filesystem::permissions(folder_.path(), std::filesystem::perms::all);
    std::filesystem::copy(SourcePath("tests/programs/known_shares.js"), folder_.path());
    std::filesystem::copy(PtopPath(), folder_.path());
  }

  Outcome Launched(const std::string& options, const std::string& program,
                   const std::string& prefix = "") const {
    return RunShell(
        fmt::format("{} ./ptop -e cpu-clock {} -- sh -c 'exec node {} >/dev/null'", prefix, options, program),
        folder_.path());
  }
  // Once the program has been optimized.
  Outcome Attached(const std::string& options) const {
    const Subprocess node({"node", "known_shares.js", "0"}, folder_.path());
    const auto await_laps = [&node](size_t more) {
      const auto laps = [&node] { return Split(node.out(), '\n').size(); };
      EXPECT_TRUE(Eventually([&, goal = laps() + more] { return laps() >= goal; }));
    };
    await_laps(50);
    Subprocess ptop(
        {"sh", "-c", fmt::format("exec ./ptop -e cpu-clock --duration 600 -p {} {}", node.pid(), options)},
        folder_.path());
    EXPECT_TRUE(Eventually([&] {
      return RunShell(fmt::format("ls -l /proc/{}/fd | grep -q '/mem$'", ptop.pid())).status == 0;
    }));
    await_laps(200);
    kill(node.pid(), SIGSTOP);  // Its memory stays, for the last samples.
    kill(ptop.pid(), SIGINT);
    return ptop.Wait();
  }
  // As `known_shares.js:N`.
  std::string LineOf(const std::string& comment) const {
    const std::string source = ReadFile(folder_ / "known_shares.js").value_or("");
    const std::string before = source.substr(0, source.find(comment));
    return fmt::format("known_shares.js:{}", std::count(before.begin(), before.end(), '\n') + 1);
  }

  TempDir folder_;
};

TEST_F(NodeJs, AnAttachedProgramHasWholeStacksWithItsInlinedFunctions) {
  const Outcome run = Attached("-g --format folded");
  ExpectSharesOfLaps(run);
  EXPECT_THAT(
      run.out,
      ContainsRegex(
          ";_start;[^\n]*;node::Start[^\n]*;executeUserEntryPoint;[^\n]*;<anonymous>;run;descend;lap;"));
  EXPECT_THAT(run.out, Not(ContainsRegex(";lap;[^\n]*(Builtins_|v8::)")));
  EXPECT_THAT(run.err, Not(HasSubstr("perf-basic-prof")));
}

TEST_F(NodeJs, WithoutStacksTheLeafHasItsFunctionAndLine) {
  EXPECT_THAT(Attached("--stdio -s language,sym,srcline").out,
              ContainsRegex("[3-6][0-9]\\.[0-9]+% +javascript +\\[\\.\\] half +" + LineOf("The hot line")));
}

TEST_F(NodeJs, EachTierHasTheSameCallersAndLines) {
  for (const std::string flags : {"--jitless", "--no-opt --always-sparkplug", ""}) {
    const Outcome run = Launched("-g -o p.pb.gz --call-graph srcline", flags + " known_shares.js 0.6");
    ExpectSharesOfLaps(RunPtop({"report", "-i", "p.pb.gz", "--format", "folded"}, folder_.path()));
    const std::string table =
        RunPtop({"report", "-i", "p.pb.gz", "--stdio", "-g", "none", "-s", "sym,srcline"}, folder_.path())
            .out;
    EXPECT_THAT(table, ContainsRegex("[3-6][0-9]\\.[0-9]+% .* forward +" + LineOf("The call of half")))
        << flags << run.err;
    EXPECT_THAT(table, ContainsRegex(" total +" + LineOf("The call of forward"))) << flags;
  }
}

TEST_F(NodeJs, AWorkerThreadHasItsKnownShares) {
  const Outcome run = Launched("-g --format folded", "known_shares.js 0.9 0 worker");
  ExpectSharesOfLaps(run);
  EXPECT_THAT(run.out, ContainsRegex(";node::worker::Worker::Run[^\n]*;lap;"));
}

TEST_F(NodeJs, WithAPerfMapNothingAppearsTwice) {
  folder_.Write("pid.js", "require('fs').writeFileSync('pid', `${process.pid}`);");
  const Outcome run =
      Launched("-g --format folded",
               "--perf-basic-prof --interpreted-frames-native-stack -r ./pid.js known_shares.js 0.7");
  EXPECT_TRUE(std::filesystem::remove("/tmp/perf-" + ReadFile(folder_ / "pid").value_or("") + ".map"));
  ExpectSharesOfLaps(run);
  EXPECT_THAT(run.out, Not(ContainsRegex("(JS|LazyCompile|Function):[~*^+][^\n]*;lap;")));
}

TEST_F(NodeJs, ALibraryKeepsItsFrames) {
  folder_.Write("pack.js", R"(
      function pack(bytes) { return require('zlib').deflateSync(bytes); }
      const bytes = require('crypto').randomBytes(1 << 20);
      while (process.cpuUsage().user < 500000) pack(bytes);)");
  EXPECT_THAT(Launched("-g --format folded", "pack.js").out,
              ContainsRegex(";pack;[^\n]*;processChunkSync;[^\n]*deflate"));
}

TEST_F(NodeJs, WithoutPrivilegeCodeAddressesGiveTheSameShares) {
  if (ReadFile("/proc/sys/kernel/perf_event_paranoid").value_or("") != "2\n")
    GTEST_SKIP() << "needs paranoid 2";
  ExpectSharesOfLaps(
      Launched("-g --format folded", "known_shares.js 0.8",
               fmt::format("setpriv --reuid={0} --regid={0} --clear-groups", 2'000'000 + getpid())));
}

}  // namespace
}  // namespace ptop
