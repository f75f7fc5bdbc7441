#include <fmt/format.h>
#include <gmock/gmock.h>

#include <csignal>
#include <string>
#include <vector>

#include "arch/architecture.h"
#include "tests/system/live_rig.h"

namespace ptop {
namespace {

constexpr const char* kStallingPython = R"(
import signal, time
def work(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: pass
def call_backend(): time.sleep(1.3)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
print("ready", flush=True)
signal.sigwait([signal.SIGUSR1])
work(0.3)
call_backend()
work(0.05)
print("done", flush=True)
signal.pause()
)";

TEST(DaemonStalls, AreKeptWithTheirStacksAndTimes) {
  using testing::HasSubstr;
  using testing::Not;
  SKIP_WITHOUT_TOOL("python3");
  if (HostArch() != Arch::kX86_64) GTEST_SKIP() << "/proc does not give the link register";
  const TempDir folder;
  const Subprocess native({ProgramPath("stall")}), python({"python3", "-c", kStallingPython});
  const auto prints = [](const Subprocess& program, const char* word) {
    return Eventually([&] { return (program.out() + program.err()).find(word) != std::string::npos; });
  };
  ASSERT_TRUE(prints(native, "ready") && prints(python, "ready"));
  Subprocess daemon({PtopPath(), "daemon", "--config", "/dev/null", "--socket", folder / "socket",
                     "--state-dir", folder / "state", "--interval", "0.5", "-F", "499", "-p",
                     fmt::format("{},{}", native.pid(), python.pid())});
  ASSERT_TRUE(prints(daemon, "history is in")) << daemon.err();
  kill(native.pid(), SIGUSR1);
  kill(python.pid(), SIGUSR1);
  ASSERT_TRUE(prints(native, "stalled") && prints(python, "done"));
  EXPECT_TRUE(Eventually([&] {
    const Outcome live = RunPtop({"attach", "--socket", folder / "socket", "--stdio", "--duration", "0.1"});
    return testing::Value(live.out + live.err, testing::ContainsRegex("deadlock: left .* right"));
  }));
  kill(daemon.pid(), SIGTERM);
  ASSERT_EQ(daemon.Wait().status, 0);

  const auto past = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"attach", "--state-dir", folder / "state"});
    return RunPtop(arguments).out;
  };
  const std::string blocked = past({"--off-cpu", "--format", "folded"});
  // On a crowded machine either end is known only to within half the time between two looks.
  const double truth = std::stod(native.out().substr(native.out().rfind(' '))) / 1000;
  EXPECT_NEAR(FoldedSeconds(blocked, ";write_log;flush_log;"), truth, 0.5) << blocked;
  EXPECT_NEAR(FoldedSeconds(blocked, ";<module>;call_backend;"), 1.3, 0.5) << blocked;
  EXPECT_THAT(blocked, Not(HasSubstr("stall;")));
  EXPECT_THAT(
      past({"--wall", "--stdio", "--no-children", "-s", "comm,state"}),
      testing::AllOf(testing::ContainsRegex("writer +blocked"), testing::ContainsRegex("writer +running"),
                     testing::ContainsRegex("left +blocked")));
  EXPECT_LT(FoldedSeconds(past({"--format", "folded"}), ";flush_log;"), 0.1);
}

}  // namespace
}  // namespace ptop
