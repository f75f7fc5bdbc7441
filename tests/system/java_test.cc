// Java programs that were started with no flags, on the system's JDK.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

constexpr std::string_view kJavaChain =
    ";com.example.Shares.main;com.example.Shares.round;com.example.Shares.outer;com.example.Shares$$Lambda."
    "applyAsLong"
    ";com.example.Shares.lambda$outer$0;com.example.Shares.middle;com.example.Shares.inner;com.example."
    "Shares.large ";

// Of the main thread's period, the share in folded stacks that contain `part`.
double MainThreadShare(std::string_view folded, std::string_view part) {
  double all = 0, matching = 0;
  for (const std::string_view line : Split(folded, '\n')) {
    if (!line.starts_with("java;")) continue;
    const double period = ParseInteger<uint64_t>(line.substr(line.rfind(' ') + 1)).value_or(0);
    all += period;
    if (line.find(part) != line.npos) matching += period;
  }
  return matching / all;
}

// "Shares.java:N", for the line that ends in this comment.
std::string JavaLineWith(const std::string& comment) {
  const std::string source = ReadFile(SourcePath("tests/programs/Shares.java")).value_or("");
  const std::string before = source.substr(0, source.find("// " + comment));
  return fmt::format("Shares.java:{}", 1 + std::count(before.begin(), before.end(), '\n'));
}

class Java : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_TOOL("javac");
    chmod(folder_.path().c_str(), 0777);
    const Outcome compiled = RunCommand({"javac", "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-d",
                                         folder_.path(), SourcePath("tests/programs/Shares.java")});
    ASSERT_EQ(compiled.status, 0) << compiled.err;
  }

  Words JavaCommand(const Words& flags, const std::string& workload, int seconds) const {
    Words command = as_user_;
    command.insert(command.end(), {"java", "-XX:-UsePerfData"});
    command.insert(command.end(), flags.begin(), flags.end());
    command.insert(command.end(), {"com.example.Shares", workload, std::to_string(seconds)});
    return command;
  }

  void StartJava(const std::string& workload, const Words& flags = {}) {
    java_.emplace(JavaCommand(flags, workload, 0), folder_.path());
    ASSERT_TRUE(Eventually([this] { return java_->out() == "warm\n"; })) << java_->err();
  }

  // Only user code, as the kernel's frames depend on who asks.
  Outcome Attach(const Words& options = {"-g", "--format", "folded"}) const {
    Words command = as_user_;
    command.insert(command.end(), {ptop_, "-e", "cpu-clock:u", "-F", "1999", "--duration", "1", "-p",
                                   std::to_string(java_->pid())});
    command.insert(command.end(), options.begin(), options.end());
    return RunCommand(command, folder_.path());
  }

  TempDir folder_;
  Words as_user_;
  std::string ptop_ = PtopPath();
  std::optional<Subprocess> java_;
};

TEST_F(Java, KnownSharesShowWithAndWithoutStacks) {
  StartJava("shares");
  for (const Words& options :
       {Words{"-g", "--format", "folded"}, Words{"-s", "comm,sym", "--format", "folded"}}) {
    const Outcome run = Attach(options);
    EXPECT_NEAR(MainThreadShare(run.out, ";com.example.Shares.large "), 0.6, 0.15) << run.out;
    EXPECT_NEAR(MainThreadShare(run.out, ";com.example.Shares.medium "), 0.3, 0.15) << run.out;
    EXPECT_NEAR(MainThreadShare(run.out, ";com.example.Shares.small "), 0.1, 0.09) << run.out;
    EXPECT_THAT(run.err, Not(HasSubstr("generated code")));
  }
}

struct JavaMode {
  const char* name;
  Words flags;
};

class JavaModes : public Java, public testing::WithParamInterface<JavaMode> {};

TEST_P(JavaModes, StacksAreWholeAndHaveTheirLines) {
  StartJava("chain", GetParam().flags);
  const Outcome run = Attach();
  EXPECT_GT(MainThreadShare(run.out, kJavaChain), 0.9) << run.out;
  EXPECT_LT(MainThreadShare(run.out, "[truncated]"), 0.05) << run.out;

  const Outcome lines =
      Attach({"--call-graph", "folded,0,caller,srcline", "--no-children", "-s", "srcline", "--stdio"});
  for (const char* const comment :
       {"main's call", "round's call", "outer's call", "middle's call", "inner's call", "large's loop"}) {
    EXPECT_THAT(lines.out, HasSubstr(JavaLineWith(comment))) << comment;
  }
}

INSTANTIATE_TEST_SUITE_P(
    All, JavaModes,
    testing::Values(JavaMode{"Interpreted", {"-Xint"}},
                    JavaMode{"C1", {"-Xbatch", "-XX:TieredStopAtLevel=1"}},
                    // Under an interpreted main, with all that round calls inlined into it.
                    JavaMode{"C2",
                             {"-Xbatch", "-XX:-TieredCompilation", "-XX:CompileThreshold=300", "-XX:+UseG1GC",
                              "-XX:-UseOnStackReplacement"}}),
    [](const auto& mode) { return mode.param.name; });

TEST_F(Java, ALaunchedProgramKeepsItsNativeLibrariesUnderItsNativeMethods) {
  Words arguments = {"-g", "--format", "folded", "--"};
  for (std::string& word : JavaCommand({}, "deflate", 2)) arguments.push_back(std::move(word));
  const Outcome run = RunPtop(arguments, folder_.path());
  EXPECT_THAT(
      run.out,
      ContainsRegex("Shares.main;com.example.Shares.round;com.example.Shares.deflate;[^ ]*"
                    "Deflater.deflateBytesBytes;Java_java_util_zip_Deflater_deflateBytesBytes;[^ ]*deflate"));
  EXPECT_LT(MainThreadShare(run.out, "[truncated]"), 0.05) << run.out;
}

TEST_F(Java, APerfMapAddsNoSecondFrame) {
  // No method is compiled again after the map is written.
  StartJava("chain", {"-Xbatch", "-XX:TieredStopAtLevel=1"});
  const std::string map = fmt::format("/tmp/perf-{}.map", java_->pid());
  const Outcome written = RunCommand({"jcmd", std::to_string(java_->pid()), "Compiler.perfmap"});
  ASSERT_EQ(written.status, 0) << written.out << written.err;
  const Outcome run = Attach();
  const Outcome by_map = Attach({"--runtimes", "off", "--stdio"});
  unlink(map.c_str());
  unlink(fmt::format("/tmp/.java_pid{}", java_->pid()).c_str());
  EXPECT_THAT(by_map.out, HasSubstr("long com.example.Shares."));
  EXPECT_THAT(run.out, Not(HasSubstr("long com.example.Shares.")));
  EXPECT_GT(MainThreadShare(run.out, kJavaChain), 0.9) << run.out;
}

TEST_F(Java, TheOwnerNeedsNoPrivilege) {
  if (geteuid() != 0 || ReadFile("/proc/sys/kernel/perf_event_paranoid").value_or("") != "2\n" ||
      ReadFile("/proc/sys/kernel/yama/ptrace_scope").value_or("0\n") != "0\n") {
    GTEST_SKIP() << "needs root to become another user, paranoid 2, and no limit from Yama";
  }
  const int user = 2'000'000 + getpid();
  as_user_ = {"setpriv", fmt::format("--reuid={}", user), fmt::format("--regid={}", user), "--clear-groups"};
  ptop_ = folder_ / "ptop";
  std::filesystem::copy(PtopPath(), ptop_);
  StartJava("chain");
  const Outcome run = Attach();
  EXPECT_GT(MainThreadShare(run.out, kJavaChain), 0.9) << run.out << run.err;
}

}  // namespace
}  // namespace ptop
