// Debian's own Python, which is stripped, started with no flags.
#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// Of the period of the stacks that hold `whole`, the share of those that hold `part`.
double PythonShare(std::string_view folded, std::string_view part, std::string_view whole = ";serve") {
  double of_part = 0, of_whole = 0;
  for (const std::string_view line : Split(folded, '\n')) {
    const auto period =
        static_cast<double>(ParseInteger<uint64_t>(line.substr(line.rfind(' ') + 1)).value_or(0));
    of_whole += line.find(whole) != line.npos ? period : 0;
    of_part += line.find(part) != line.npos ? period : 0;
  }
  return of_whole == 0 ? 0 : of_part / of_whole;
}

class Python : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_TOOL("/usr/bin/python3");
    if (geteuid() != 0) GTEST_SKIP() << "BPF needs root";
    std::filesystem::permissions(folder_.path(), std::filesystem::perms::all);
    std::filesystem::copy(SourcePath("tests/programs/shares.py"), folder_.path());
    std::filesystem::copy(PtopPath(), folder_.path());
  }

  // `$python` runs the program, and `$stranger` a command without privilege.
  Outcome Script(const std::string& script) const {
    return RunShell(fmt::format("ptop='./ptop -e cpu-clock'; python='/usr/bin/python3 shares.py'; "
                                "stranger='setpriv --reuid={0} --regid={0} --clear-groups'; {1}",
                                2'000'000 + getpid(), script),
                    folder_.path());
  }
  std::string Folded(const std::string& mode, const std::string& options = "") const {
    return Script(fmt::format("$ptop -g {} --format folded -- $python 0.7 {}", options, mode)).out;
  }
  // Runs ptop on the program for as long as that takes to spin for a second.
  Outcome Attached(const std::string& options) const {
    return Script("mkfifo ready; $python 1.2 >ready & read line <ready; $ptop -p $! " + options);
  }

  TempDir folder_;
};

TEST_F(Python, AnAttachedProgramHasItsKnownShares) {
  const Outcome run = Attached("-g --format folded");
  EXPECT_NEAR(PythonShare(run.out, ";<module>;main;serve;parse"), 0.6, 0.12) << run.out << run.err;
  EXPECT_NEAR(PythonShare(run.out, ";<module>;main;serve;Page.render"), 0.3, 0.12);
  EXPECT_GT(PythonShare(run.out, ";main;serve"), 0.99);
  EXPECT_LT(PythonShare(run.out, ";[unknown]", "python3;"), 0.015) << "even the first samples have names";
  EXPECT_THAT(run.out, Not(ContainsRegex(";serve;[^\n]*_PyEval")));
  EXPECT_THAT(run.err, Not(HasSubstr("approximate")));
}

TEST_F(Python, ThreadsForksAndCoroutinesHaveWholeStacks) {
  EXPECT_GT(PythonShare(Folded("threads"), ";Thread._bootstrap;Thread._bootstrap_inner;Thread.run;serve"),
            0.99);
  EXPECT_GT(PythonShare(Folded("forks"), ";<module>;main;serve"), 0.99);
  EXPECT_THAT(Folded("coroutine"),
              ContainsRegex("_start;[^\n]*;<module>;main;run;[^\n]*;Handle._run;[^\n]*handle;serve;parse"));
}

TEST_F(Python, ALibraryKeepsItsFramesWhileTheGilIsReleased) {
  EXPECT_THAT(Folded("compress"), ContainsRegex(";<module>;main;compress;(zlib[^;]*;)*deflate"));
}

TEST_F(Python, FullKeepsTheInterpretersFramesAndOffReadsNothing) {
  // Some builds run in a part of the loop that has no exported name.
  const std::string loop = "(_PyEval_EvalFrameDefault|python3[^;]*\\+0x[0-9a-f]+)";
  EXPECT_THAT(Folded("callback", "--runtimes full"),
              ContainsRegex(fmt::format(";{0};<module>;[^\n]*;{0};serve;parse", loop)));
  EXPECT_THAT(Folded("", "--runtimes off"),
              AllOf(ContainsRegex(";PyEval_EvalCode;" + loop), Not(HasSubstr(";serve"))));
}

TEST_F(Python, OneThatStartsLaterIsFollowed) {
  const Outcome run = Script("$ptop -g --format folded -- sh -c \"$python 0.3; $python 0.7 callback; :\"");
  EXPECT_GT(PythonShare(run.out, ";<module>;main;serve", "python3;"), 0.5) << run.out;
}

// Its own numbers for threads, and an interpreter at a path that the host does not have.
TEST_F(Python, OneInAContainerHasItsFunctions) {
  SKIP_WITHOUT_TOOL("unshare");
  folder_.Write(
      "enter",
      "mount -t tmpfs none /mnt && cp /usr/bin/python3 /mnt && exec /mnt/python3 shares.py 1 threads");
  const std::string command = "$ptop -g --format folded -- unshare --pid --fork --mount-proc ";
  const Outcome run = Script(command + "sh enter");
  EXPECT_GT(PythonShare(run.out, ";Thread.run;serve;parse", "python3;"), 0.4) << run.out << run.err;
  if (ReadFile("/proc/sys/kernel/perf_event_paranoid").value_or("") != "2\n") return;
  const Outcome rootless = Script("$stranger " + command + "--map-root-user sh enter");
  EXPECT_GT(PythonShare(rootless.out, ";Thread.run;serve;parse", "python3;"), 0.2)
      << rootless.out << rootless.err;
}

TEST_F(Python, WorkersShareRowsWithLinesWithoutStacksToo) {
  const std::string table = Script("$ptop --stdio -s language,sym,srcline -- $python 0.5 forks").out;
  EXPECT_THAT(table, ContainsRegex("% +python +\\[\\.\\] parse +shares.py:15"));
  EXPECT_EQ(table.find("shares.py:15"), table.rfind("shares.py:15")) << table;
}

TEST_F(Python, AnnotationShowsTheSourceWithItsHotLines) {
  EXPECT_THAT(
      Script("$ptop --sym-annotate parse -- $python 0.7").out,
      ContainsRegex("def parse\\(\\) -> None:\n.* [1-9][0-9]\\.[0-9]+% [^\n]*L15 +total \\+= number & 3"));
}

TEST_F(Python, ASavedProfileKeepsLanguagesAndLines) {
  const Outcome run = Script(
      "$ptop -g -o p.pb.gz -- $python 0.5 && ./ptop report -i p.pb.gz --stdio -g none -s "
      "language,sym,srcline");
  EXPECT_THAT(run.out, ContainsRegex("python +\\[\\.\\] serve +shares.py:34")) << run.err;
}

TEST_F(Python, BlockedTimeHasItsFunctions) {
  folder_.Write("nap.py", "import time\ndef nap():\n  time.sleep(0.02)\nfor _ in range(50):\n  nap()\n");
  EXPECT_THAT(Script("./ptop --off-cpu -g --format folded -- /usr/bin/python3 nap.py").out,
              ContainsRegex(";<module>;nap;[^\n]*nanosleep"));
}

TEST_F(Python, TheDaemonsHelperLoadsBpfAndHistoryKeepsTheFunctions) {
  const Subprocess work({"/usr/bin/python3", "shares.py", "170"}, folder_.path());
  const Subprocess daemon(
      {PtopPath(), "daemon", "--config", folder_.Write("ptop.conf", "freq = 499\ninterval = 0.2\n"),
       "--socket", folder_ / "socket", "--state-dir", folder_ / "state", "-p", std::to_string(work.pid())});
  Outcome history;
  EXPECT_TRUE(Eventually([&] {
    history = Script("./ptop attach --socket socket --since 10m --format folded");
    return PythonShare(history.out, ";<module>;main;serve;Page.render") > 0;
  })) << history.out
      << daemon.err();
  EXPECT_THAT(Script("./ptop attach --socket socket --since 10m --stdio -s language").out,
              HasSubstr(" python"));
  EXPECT_THAT(history.err + daemon.err(), Not(HasSubstr("approximate")));
}

TEST_F(Python, WithoutPrivilegeFramesAreReadJustAfterTheSample) {
  if (ReadFile("/proc/sys/kernel/perf_event_paranoid").value_or("") != "2\n")
    GTEST_SKIP() << "needs paranoid 2";
  const Outcome run = Script("$stranger $ptop -g --format folded -- $python 1.5");
  EXPECT_GT(PythonShare(run.out, ";<module>;main;serve;parse"), 0.3) << run.out << run.err;
  EXPECT_THAT(run.err, HasSubstr("approximate: run ptop with sudo"));
}

}  // namespace
}  // namespace ptop
