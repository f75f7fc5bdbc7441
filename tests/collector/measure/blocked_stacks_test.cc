#include "collector/measure/blocked_stacks.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <string>
#include <vector>

#include "collector/proc/sample_clock.h"
#include "collector/runtimes/runtime_link.h"
#include "tests/collector/resolve/resolver_rig.h"
#include "tests/collector/stuck_process.h"
#include "tests/support/paths.h"

namespace ptop {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::Each;
using testing::HasSubstr;
using testing::Key;
using testing::Not;
using testing::Pair;

class BlockedNow : public testing::Test {
 protected:
  void SetUp() override {
    if (HostArch() != Arch::kX86_64) GTEST_SKIP() << "/proc does not give the link register";
  }

  void Resolve(const BlockedStack& stack) {
    SampleRecord sample = stack.sample.record();
    sample.time = SampleClockNanos();
    rig_->OnSample(sample);
  }
  std::map<std::string, uint64_t> StacksOf(const std::vector<TaskId>& threads) {
    for (const TaskId thread : threads) {
      if (const std::optional<BlockedStack> stack = blocked_.Take(thread)) Resolve(*stack);
    }
    return rig_.Stacks();
  }

  RuntimeLink link_{[](const CopierRequest&) { return -EPERM; }};
  ResolverRig rig_{{}, {.live = true, .arch = HostArch(), .this_machine = true, .runtime_link = &link_}};
  BlockedStacks blocked_;
};

class BlockedBuild : public BlockedNow, public testing::WithParamInterface<const char*> {};

TEST_P(BlockedBuild, EveryThreadHasItsWholeStack) {
  const StuckProcess process({ProgramPath(GetParam()), "places"});
  const auto stacks = StacksOf(process.threads());
  EXPECT_THAT(stacks, Each(Key(Not(HasSubstr("[truncated]")))));
  for (const char* const place :
       {";main;[a-z_]*pause", ";in_read;read_pipe;[A-Za-z_]*read", ";in_sleep;[a-z_]*sleep;",
        ";in_poll;[A-Za-z_]*poll", ";in_sparse_frame;sparse_frame;[a-z_]*pause",
        ";in_grown_frame;grown_frame;[a-z_]*pause", ";in_depth;(descend;){101}[a-z_]*pause"})
    EXPECT_THAT(stacks, Contains(Pair(ContainsRegex(place), 1))) << place;
}

INSTANTIATE_TEST_SUITE_P(Builds, BlockedBuild,
                         testing::Values("stuck", "stuck_framed", "stuck_unoptimised", "stuck_without_rules"),
                         [](const auto& build) { return std::string(build.param); });

TEST_F(BlockedNow, TwoThousandThreadsAllHaveTheirsAndNoneIsWoken) {
  const StuckProcess process({ProgramPath("stuck"), "crowd", "2000"});
  const auto turns = [&] {
    uint64_t sum = 0;
    for (const TaskId thread : process.threads())
      sum += ReadSchedTimes(thread.tid).value_or(SchedTimes()).turns;
    return sum;
  };
  const uint64_t before = turns();
  EXPECT_THAT(StacksOf(process.threads()), Contains(Pair(HasSubstr(";in_read;read_pipe;"), 2000)));
  EXPECT_EQ(turns(), before);
}

TEST_F(BlockedNow, ARunningThreadHasNone) { EXPECT_FALSE(blocked_.Take({getpid(), gettid()})); }

constexpr const char* kWaitingPython = R"(
import signal, threading, time
def fetch(lock): lock.acquire()
def serve(lock): fetch(lock)
def first_wait(): signal.sigwait([signal.SIGUSR1])
def second_wait(): time.sleep(1000)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
held = threading.Lock()
held.acquire()
for _ in range(300): threading.Thread(target=serve, args=[held]).start()
print("ready", flush=True)
first_wait()
second_wait()
)";

TEST_F(BlockedNow, PythonThreadsHaveTheirFunctions) {
  SKIP_WITHOUT_TOOL("python3");
  const StuckProcess process({"python3", "-c", kWaitingPython});
  const auto stacks = StacksOf(process.threads());
  EXPECT_THAT(stacks, Contains(Pair(HasSubstr(";Thread.run;serve;fetch;"), 300)));
  EXPECT_THAT(stacks, Contains(Pair(HasSubstr(";<module>;first_wait;"), 1)));
}

TEST_F(BlockedNow, AWaitThatHasEndedNeverGetsTheNextOnesPythonFunctions) {
  SKIP_WITHOUT_TOOL("python3");
  const StuckProcess process({"python3", "-c", kWaitingPython});
  const std::optional<BlockedStack> first = blocked_.Take({process.pid(), process.pid()});
  if (!first) GTEST_FAIL() << "no stack";
  kill(process.pid(), SIGUSR1);
  ASSERT_TRUE(
      Eventually([&] { return ReadBlockingCall(process.pid()).value_or(first->call).sp != first->call.sp; }));
  Resolve(*first);
  EXPECT_THAT(rig_.Stacks(), testing::ElementsAre(
                                 Key(testing::AllOf(HasSubstr("[unknown]"), Not(HasSubstr("second_wait"))))));
}

// These runtimes have threads that wake now and then, so the test looks until it has seen all places.
class BlockedInRuntime : public BlockedNow {
 protected:
  void ExpectWholeStacks(const std::vector<std::string>& command, const std::vector<std::string>& places) {
    const Subprocess process(command);
    ASSERT_TRUE(Eventually([&] { return !process.out().empty(); })) << process.err();
    std::map<std::string, uint64_t> stacks;
    const auto has = [&](const std::string& place) {
      return testing::Value(
          stacks, Contains(Key(testing::AllOf(ContainsRegex(place), Not(HasSubstr("[truncated]"))))));
    };
    EXPECT_TRUE(Eventually([&] {
      stacks = StacksOf(ThreadsOf(process.pid()));
      return std::all_of(places.begin(), places.end(), has);
    })) << testing::PrintToString(stacks);
  }
};

TEST_F(BlockedInRuntime, JavaThreadsHaveTheirMethods) {
  SKIP_WITHOUT_TOOL("java");
  ExpectWholeStacks(
      {"java", "-XX:-UsePerfData", "-XX:TieredStopAtLevel=1", SourcePath("tests/programs/Stuck.java")},
      {"Stuck.main;Stuck.nap;java.lang.Thread.sleep", "Thread.run;.*Stuck.enter;",
       "Thread.run;.*Stuck.accept;sun.nio.ch.SourceChannelImpl.read;"});
}

TEST_F(BlockedInRuntime, NodeHasItsFunctions) {
  SKIP_WITHOUT_TOOL("node");
  ExpectWholeStacks({"node", "-e", R"(
      function hang() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); }
      function handle() { hang(); }
      console.log("ready");
      handle();)"},
                    {";handle;hang;"});
}

}  // namespace
}  // namespace ptop
