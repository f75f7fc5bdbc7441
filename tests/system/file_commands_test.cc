// report, diff and help as a user types them, over small made-up recordings.
#include <gmock/gmock.h>

#include "base/files.h"
#include "base/text.h"
#include "formats/pprof.h"
#include "tests/support/paths.h"
#include "tests/support/perf_data_builder.h"
#include "tests/support/subprocess.h"
#include "tests/ui/shop_profile.h"

namespace ptop {
namespace {

class FileCommands : public testing::Test {
 protected:
  FileCommands() {
    WriteRecording("perf.data", {600, 300, 100});
    WriteRecording("later.data", {300, 600, 100});
  }

  // Process N is called jobN, and has samples[N] samples.
  void WriteRecording(const std::string& name, const std::vector<int>& samples) const {
    const PerfDataBuilder file{.events = {{"cpu-clock", FakeAttr(PERF_SAMPLE_CALLCHAIN)}}};
    const RecordBuilder builder = file.Records();
    std::string records;
    uint64_t time = 0;
    for (size_t i = 0; i < samples.size(); ++i) {
      const auto pid = static_cast<int32_t>(100 + i);
      records += builder.Comm(pid, pid, "job" + std::to_string(i), ++time);
      records += builder.Mmap({.pid = pid, .time = ++time, .start = 0x1000, .path = "/nowhere/program"});
      for (int n = 0; n < samples[i]; ++n) {
        records += builder.Sample(
            {.ip = 0x1100, .pid = pid, .time = ++time, .callchain = {PERF_CONTEXT_USER, 0x1100, 0x1200}});
      }
    }
    folder_.Write(name, file.Build(records));
  }

  Outcome Shell(const std::string& script) const {
    return RunShell("export ptop='" + PtopPath() + "' HOME=$PWD; unset PERF_CONFIG; " + script,
                    folder_.path());
  }

  std::string OnTerminal(const std::string& script) const {
    folder_.Write("typed", "stty rows 10 cols 80; " + script);
    return Shell("TERM=xterm script -qec 'sh typed' /dev/null").out;
  }

  static constexpr char kRows[] = " -q -t , -g none --no-children -s comm | tr -d ' ' | grep .";
  static constexpr char kRightRows[] = "60.00%,job0\n30.00%,job1\n10.00%,job2\n";
  TempDir folder_;
};

TEST_F(FileCommands, FindTheirInput) {
  for (const char* start :
       {"$ptop report", "$ptop report perf.data", "true | $ptop report",
        "$ptop report -o saved.pb.gz && $ptop report -i saved.pb.gz",
        "$ptop report --format pprof | $ptop report -i -", "cat saved.pb.gz | $ptop report"}) {
    const Outcome outcome = Shell(start + std::string(kRows));
    EXPECT_EQ(outcome.out, kRightRows) << start << outcome.err;
  }
}

TEST_F(FileCommands, AProfileRefusesKeysThatItLacks) {
  ASSERT_EQ(Shell("$ptop report -o plain.pb.gz && $ptop report -s tid,cpu -o rich.pb.gz").status, 0);
  for (const char* key : {"tid", "cpu", "time", "reg.ax"}) {
    EXPECT_THAT(Shell(std::string("$ptop report -i plain.pb.gz -s ") + key).err,
                testing::HasSubstr("has no"));
  }
  EXPECT_THAT(Shell("$ptop report -i rich.pb.gz -s tid,cpu").out, testing::HasSubstr("101:job1"));
}

TEST_F(FileCommands, ChooseTheFormatByExtension) {
  ASSERT_EQ(Shell("for e in txt json folded html; do $ptop report -o out.$e || exit; done").status, 0);
  EXPECT_THAT(*ReadFile(folder_ / "out.txt"), testing::StartsWith("#"));
  EXPECT_THAT(*ReadFile(folder_ / "out.json"), testing::StartsWith("{"));
  EXPECT_THAT(*ReadFile(folder_ / "out.folded"), testing::StartsWith("job0;"));
  EXPECT_THAT(Lowercase(*ReadFile(folder_ / "out.html")), testing::StartsWith("<!doctype html>"));
}

TEST_F(FileCommands, EveryOutputIsWritten) {
  ASSERT_EQ(Shell("for e in txt json folded html; do $ptop report -o alone.$e || exit; done").status, 0);
  const Outcome outcome = Shell("$ptop report -o all.json -o /dev/full -o - -o all.folded -o all.html");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, testing::HasSubstr("/dev/full"));
  EXPECT_EQ(outcome.out, *ReadFile(folder_ / "alone.txt"));
  for (const std::string kind : {"json", "folded", "html"})
    EXPECT_EQ(*ReadFile(folder_ / ("all." + kind)), ReadFile(folder_ / ("alone." + kind)).value_or(""))
        << kind;
  EXPECT_THAT(Shell("$ptop report -o out.json -o perf.data --format text").err,
              testing::HasSubstr("would replace"));
}

TEST_F(FileCommands, InputsAreMerged) {
  for (const char* start : {"$ptop report -i perf.data -i later.data", "$ptop report perf.data later.data",
                            "$ptop report -o saved.pb.gz && $ptop report -i saved.pb.gz -i later.data"}) {
    EXPECT_EQ(Shell(start + std::string(kRows) + " | sort").out, "10.00%,job2\n45.00%,job0\n45.00%,job1\n")
        << start;
  }
  folder_.Write("plain.pb.gz", ToPprof(ShopProfile("cycles").Add(1, "main").profile()));
  folder_.Write("precise.pb.gz", ToPprof(ShopProfile("cycles:ppp").Add(2, "main").profile()));
  EXPECT_THAT(Shell("$ptop report plain.pb.gz precise.pb.gz").out,
              testing::HasSubstr("Samples: 3  of event 'cycles'"));
  EXPECT_THAT(Shell("$ptop report perf.data later.data -s tid").out, testing::HasSubstr("101:job1"));
  EXPECT_THAT(Shell("$ptop report perf.data saved.pb.gz -s tid").err,
              testing::HasSubstr("saved.pb.gz has no threads"));
}

TEST_F(FileCommands, AFilterThatMatchesNothingSaysSo) {
  for (const std::string format : {"text", "json", "folded"}) {
    const auto warnings = [&](const std::string& filter) {
      return Shell("$ptop report --format " + format + filter).err;
    };
    EXPECT_THAT(warnings(" --comms job0,jbo1"), testing::HasSubstr("--comms: nothing matches 'jbo1'"));
    EXPECT_THAT(warnings(" --symbol-filter nowhere"), testing::HasSubstr("nothing matches the filters"));
    EXPECT_THAT(warnings(" --comms job0 --pid 101"), testing::HasSubstr("nothing matches the filters"));
    EXPECT_THAT(warnings(" --comms job0 --pid 100"), testing::Not(testing::HasSubstr("nothing matches")));
  }
}

TEST_F(FileCommands, FormatsForOtherToolsWarnOfCaveats) {
  Profile profile = ShopProfile::Usual().profile();
  profile.events[0].counts.lost = 7;
  folder_.Write("lossy.pb.gz", ToPprof(profile));
  for (const std::string output : {"out.folded", "out.pb.gz"}) {
    EXPECT_EQ(Shell("$ptop report -i lossy.pb.gz -o " + output).err,
              "ptop: cpu-clock: Lost: 7 samples (0.70%) that the kernel had no room for\n");
  }
}

TEST_F(FileCommands, EveryFormatCanKeepNamesMangled) {
  folder_.Write("shop.pb.gz", ToPprof(ShopProfile::Usual().profile()));
  for (const std::string format : {"text", "json", "folded", "html"}) {
    const std::string out = Shell("$ptop report -i shop.pb.gz --no-demangle --format " + format).out;
    EXPECT_NE(out.find("_ZN4shop3addEi"), std::string::npos) << format;
  }
}

TEST_F(FileCommands, FlagsWinOverPerfconfig) {
  folder_.Write(".perfconfig", "[report]\n\tchildren = false\n\tpercent-limit = 20\n");
  EXPECT_THAT(Shell("$ptop report").out, testing::Not(testing::ContainsRegex("Children|job2")));
  EXPECT_THAT(Shell("$ptop report --children --percent-limit 0").out,
              testing::ContainsRegex("Children.*job2"));
  EXPECT_THAT(Shell("PERF_CONFIG=/dev/null $ptop report").out, testing::HasSubstr("Children"));
  folder_.Write(".perfconfig", "[report]\n\tchildren = perhaps\n");
  EXPECT_THAT(Shell("$ptop report").err, testing::HasSubstr(".perfconfig:2: report.children"));
  EXPECT_EQ(Shell("$ptop report --help").status, 0);
}

TEST_F(FileCommands, DiffComparesEitherKindOfFile) {
  const std::string direct = Shell("$ptop diff perf.data later.data -q -s comm -g none --by shares").out;
  EXPECT_THAT(direct, testing::ContainsRegex("-30\\.00[^\n]*job0"));
  EXPECT_THAT(direct, testing::ContainsRegex("\\+30\\.00[^\n]*job1"));
  EXPECT_EQ(
      Shell("$ptop report -o old.pb.gz && $ptop diff old.pb.gz later.data -q -s comm -g none --by shares")
          .out,
      direct);
  EXPECT_EQ(Shell("$ptop diff perf.data later.data -o diff.html").status, 0);
}

TEST_F(FileCommands, SayWhenMemoryRunsOut) {
#ifdef PTOP_SANITIZED
  GTEST_SKIP() << "a sanitizer cannot start under a limit on memory";
#endif
  const Outcome outcome = Shell("ulimit -c 0; ulimit -d 50000; $ptop report -i - </dev/zero");
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.err, testing::HasSubstr("ptop: out of memory"));
}

TEST_F(FileCommands, TellFailureFromWrongUsage) {
  folder_.Write("notes", "not a profile");
  for (const char* words :
       {"report -i missing", "report -i notes", "report -i /dev/null", "report >/dev/full", "report >&-"}) {
    EXPECT_EQ(Shell(std::string("$ptop ") + words).status, 1) << words;
  }
  for (const char* words :
       {"--nonsense", "-F", "report -s nonsense", "report -D perf.data later.data", "diff perf.data",
        "report -T", "report --format text -o perf.data", "diff perf.data later.data --format folded",
        "diff perf.data later.data --sym-annotate main"}) {
    const Outcome outcome = Shell(std::string("$ptop ") + words);
    EXPECT_EQ(outcome.status, 2) << words;
    EXPECT_EQ(outcome.out, "") << words;
  }
}

TEST_F(FileCommands, AnotherUsersFileNeedsForce) {
  if (chown((folder_ / "perf.data").c_str(), 54321, 54321) != 0) GTEST_SKIP() << "needs root";
  EXPECT_THAT(Shell("$ptop report").err, testing::HasSubstr("use -f"));
  EXPECT_EQ(Shell(std::string("$ptop report -f") + kRows).out, kRightRows);
  EXPECT_EQ(Shell(std::string("SUDO_UID=54321 $ptop report") + kRows).out, kRightRows);
}

TEST_F(FileCommands, OnlyLongOutputOnATerminalIsPaged) {
  SKIP_WITHOUT_TOOL("script");
  const std::string pager = "PAGER='sed s/^/paged:/' $ptop report --stdio";
  EXPECT_THAT(OnTerminal(pager), testing::ContainsRegex("paged:[^\n]*job2"));
  for (const char* more : {" -q -g none -s comm", " --no-pager", " | cat"}) {
    const std::string shown = OnTerminal(pager + more);
    EXPECT_THAT(shown, testing::HasSubstr("job2")) << more;
    EXPECT_THAT(shown, testing::Not(testing::HasSubstr("paged:"))) << more;
  }
  EXPECT_THAT(OnTerminal("PAGER=no-such-pager $ptop report --stdio"), testing::HasSubstr("job2"));
}

TEST_F(FileCommands, EveryHelpOpensWithExamples) {
  const std::string names = "top\n" + Shell("$ptop help --commands").out;
  EXPECT_THAT(names, testing::HasSubstr("report\n"));
  for (const std::string_view name : Split(names, '\n')) {
    EXPECT_THAT(RunPtop({std::string(name), "--help"}).out,
                testing::ContainsRegex("^ptop[^\n]*\n\nExamples:\n"));
  }
  EXPECT_THAT(RunPtop({"--version"}).out, testing::MatchesRegex("ptop [0-9.]+\n"));
}

TEST_F(FileCommands, BashCompletesOptionsAndValues) {
  SKIP_WITHOUT_TOOL("bash");
  folder_.Write("complete", R"(source <("$ptop" help --completion bash)
COMP_WORDS=(ptop "$@"); COMP_CWORD=$#
_ptop ptop "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}")");
  EXPECT_EQ(Shell("bash complete rep").out, "report\n");
  EXPECT_EQ(Shell("bash complete -g --no-ch").out, "--no-children\n");
  EXPECT_EQ(Shell("bash complete report -i lat").out, "later.data\n");
  EXPECT_EQ(Shell("bash complete --format j").out, "json\n");
}

}  // namespace
}  // namespace ptop
