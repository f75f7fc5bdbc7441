#include <fmt/format.h>
#include <gmock/gmock.h>

#include <csignal>
#include <ctime>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

uint64_t CpuNanosOfProcess(int pid) {
  clockid_t clock = 0;
  return clock_getcpuclockid(pid, &clock) == 0 ? NowNanos(clock) : 0;
}

class DaemonUnderFlood : public testing::TestWithParam<const char*> {};

TEST_P(DaemonUnderFlood, StaysLightAndKeepsABystandersStacks) {
#ifdef PTOP_SANITIZED
  const bool costs_are_real = false;
#else
  const bool costs_are_real = std::getenv("PTOP_IN_GUEST") == nullptr;
#endif
  const TempDir directory;
  const Subprocess flood({ProgramPath("flood"), "170", GetParam()}), bystander({ProgramPath("split"), "170"});
  Subprocess daemon({PtopPath(), "daemon", "--config", "/dev/null", "--socket", directory / "socket",
                     "--state-dir", directory / "state", "-p",
                     fmt::format("{},{}", flood.pid(), bystander.pid())});
  ASSERT_TRUE(Eventually([&] { return daemon.err().find("history is in") != std::string::npos; }))
      << daemon.err();
  const auto flood_for = [&](uint64_t millis) {
    const uint64_t end = CpuNanosOfProcess(flood.pid()) + millis * kNanosPerMilli;
    EXPECT_TRUE(Eventually([&] { return CpuNanosOfProcess(flood.pid()) >= end; }));
  };
  flood_for(700);  // Past the start, and the allowance for a burst.
  const uint64_t began = NowNanos(), spent_before = CpuNanosOfProcess(daemon.pid());
  flood_for(700);
  const double cores =
      static_cast<double>(CpuNanosOfProcess(daemon.pid()) - spent_before) / (NowNanos() - began);
  const std::string status = ReadFile(fmt::format("/proc/{}/status", daemon.pid())).value();
  if (costs_are_real) {
    EXPECT_LT(cores, 0.4);  // Unchecked, a flood takes a whole core. The benchmark holds it to 5%.
    EXPECT_LT(std::stoi(status.substr(status.find("VmHWM:") + 6)), 128 << 10);
  }

  kill(daemon.pid(), SIGTERM);
  daemon.Wait();
  const Outcome shown = RunPtop({"attach", "--state-dir", directory / "state", "-p",
                                 std::to_string(bystander.pid()), "--format", "folded"});
  EXPECT_THAT(shown.out, testing::HasSubstr("main;parse;spin")) << shown.err;
  EXPECT_THAT(Split(shown.out, '\n'),
              testing::Each(testing::AllOf(testing::StartsWith("split;"),
                                           testing::Not(testing::HasSubstr("[unknown]")))));
}

INSTANTIATE_TEST_SUITE_P(Kinds, DaemonUnderFlood, testing::Values("addresses", "memfds", "names"));

TEST(LiveUnderFlood, KeepsTheFloodersOwnStacksAndSaysWhatItSkipped) {
  const Outcome outcome = RunPtop({"-g", "--format", "folded", "--", ProgramPath("flood"), "2", "addresses"});
  EXPECT_THAT(outcome.out, testing::HasSubstr("main;addresses;"));
  EXPECT_THAT(outcome.err, testing::ContainsRegex("skipped [0-9]+ mappings"));
}

}  // namespace
}  // namespace ptop
