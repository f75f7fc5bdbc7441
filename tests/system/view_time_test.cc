#include "tests/system/view_rig.h"

namespace ptop {
namespace {

class ViewTimeTest : public ViewTest {
 protected:
  void ExpectSpikeOnTop() { Expect("Symbol\n +(100|9[0-9]|8[0-9])\\.[0-9]+% _*planted_spike"); }

  void FindSpikeBothWays() {
    Expect("planted_spike");
    Press({"o"});
    ExpectSpikeOnTop();
    Press({"."});
    Expect("Symbol\n_*steady_parse");
    Press({"/", "p", "l", "a", "n", "Enter", "^"});
    Expect("The peak of planted_spike: (100|9[0-9]|8[0-9])\\.");
  }
};

TEST_F(ViewTimeTest, OneKeyFindsASpikeWhileSamplingGoesOn) {
  Start(
      fmt::format("ptop -d 0.2 -e cpu-clock -- sh -c '{}; touch done; exec sleep 600'", ProgramPath("spike")),
      {110, 30});
  ASSERT_TRUE(Eventually([this] { return FileText("done").empty(); }));
  FindSpikeBothWays();
  Expect("^ ptop _*[0-9:]{8}\\.[0-9]{2} \\+[0-9.]+m?s +ptop CPU");
}

TEST_F(ViewTimeTest, OneKeyFindsASpikeInARecording) {
  const Outcome recorded =
      RunShell(fmt::format("HOME=$PWD perf record -q -N --no-bpf-event -e cpu-clock -F 199 -k mono -- '{}'",
                           ProgramPath("spike")),
               directory_.path());
  if (recorded.status != 0) GTEST_SKIP() << "perf record failed: " << recorded.err;
  Start("ptop report", {110, 30});
  FindSpikeBothWays();
  // With -k, perf saves the time of day.
  EXPECT_THAT(RunPtop({"report", "-i", directory_ / "perf.data", "-s", "time"}).out,
              testing::ContainsRegex("% +20[0-9-]{8} [0-9:]{8}\\.[0-9]00\n"));
}

TEST(CommandLineKeyTest, TellsProcessesOfOneNameApartAndIsOnlyThereOnRequest) {
  const TempDir directory;
  const Subprocess first({ProgramPath("periodic"), "1000001", "0"});
  const Subprocess second({ProgramPath("periodic"), "1000002", "0"});
  const Outcome run = RunPtop({"-e", "cpu-clock", "-s", "cmdline", "--duration", "0.5", "-o", "-", "-o",
                               directory / "saved.pb.gz", "-o", directory / "saved.folded", "-p",
                               fmt::format("{},{}", first.pid(), second.pid())});
  for (const char* arguments : {"periodic 1000001 0", "periodic 1000002 0"})
    EXPECT_THAT(run.out, testing::HasSubstr(arguments));
  const Outcome saved = RunShell("gzip -dc saved.pb.gz; cat saved.folded", directory.path());
  EXPECT_THAT(saved.out, testing::HasSubstr("job"));
  EXPECT_THAT(saved.out, testing::Not(testing::HasSubstr("1000001")));
  EXPECT_THAT(RunPtop({"report", "-i", directory / "saved.pb.gz", "-s", "cmdline"}).err,
              testing::HasSubstr("has no command lines"));
}

TEST(CommandLineKeyTest, FollowsAnExec) {
  const Outcome run = RunPtop({"-e", "cpu-clock", "-s", "cmdline", "--duration", "0.5", "--", "sh", "-c",
                               "exec \"$0\" $((500 * 2)) 0", ProgramPath("periodic")});
  EXPECT_THAT(run.out, testing::HasSubstr("periodic 1000 0"));
}

}  // namespace
}  // namespace ptop
