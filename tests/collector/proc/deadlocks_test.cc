#include "collector/proc/deadlocks.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "tests/collector/stuck_process.h"
#include "tests/support/paths.h"

namespace ptop {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::MatchesRegex;

std::vector<std::string> DeadlockLines(const std::vector<TaskId>& threads) {
  std::vector<std::string> lines;
  for (const Note& note : DeadlockNotes(threads)) lines.push_back(note.text);
  return lines;
}

std::vector<std::string> DeadlocksIn(const char* mode) {
  return DeadlockLines(StuckProcess({ProgramPath("stuck"), mode}).threads());
}

TEST(Deadlocks, ACycleIsNamedInOrderWithThoseBehindIt) {
  EXPECT_THAT(DeadlocksIn("deadlock"),
              ElementsAre(MatchesRegex(
                  R"(deadlock: alpha \([0-9]+\) waits for a mutex held by beta \([0-9]+\), which waits for )"
                  R"(gamma \([0-9]+\), which waits for alpha \([0-9]+\); 1 thread stuck behind)")));
}

TEST(Deadlocks, RobustMutexesAndThoseThatCheckErrorsCount) {
  EXPECT_THAT(DeadlocksIn("robust"), ElementsAre(MatchesRegex("deadlock: alpha .* beta .* for alpha .*")));
}

TEST(Deadlocks, AThreadMayWaitForItself) {
  EXPECT_THAT(DeadlocksIn("relock"), ElementsAre(MatchesRegex("deadlock: alpha .* held by itself")));
}

TEST(Deadlocks, AQueueOrACycleWithATimeoutIsNone) { EXPECT_THAT(DeadlocksIn("queue"), IsEmpty()); }

TEST(Deadlocks, ContentionIsNone) {
  const Subprocess process({ProgramPath("stuck"), "contend"});
  ASSERT_TRUE(Eventually([&] { return !process.out().empty(); }));
  const std::vector<TaskId> threads = ThreadsOf(process.pid());
  for (int look = 0; look < 1000; ++look) ASSERT_THAT(DeadlockLines(threads), IsEmpty());
}

TEST(Deadlocks, TwoContainersWithTheSameThreadIdsEachHaveTheirOwn) {
  if (RunShell("unshare --pid --fork true").status != 0) GTEST_SKIP() << "needs a pid namespace";
  const std::vector<std::string> command = {"unshare", "--pid", "--fork", ProgramPath("stuck"), "robust"};
  const StuckProcess first(command), second(command);
  std::vector<TaskId> threads;
  for (const int pid : DescendantsOf({first.pid(), second.pid()})) {
    for (const TaskId thread : ThreadsOf(pid)) threads.push_back(thread);
  }
  ASSERT_TRUE(Eventually([&] { return FindDeadlocks(threads).size() == 2; }));
  for (const Deadlock& deadlock : FindDeadlocks(threads)) {
    ASSERT_EQ(deadlock.cycle.size(), 2u);
    EXPECT_EQ(deadlock.cycle[0].task.pid, deadlock.cycle[1].task.pid);
  }
}

TEST(BlockingCalls, AreReadInEachOfTheKernelsForms) {
  const BlockingCall futex =
      ParseBlockingCall("240 0x1000 0x80 0x2 0x0 0x0 0x0 0xffe01230 0xf7f00549\n").value_or(BlockingCall());
  EXPECT_EQ(futex.FutexAddress(), 0x1000u);
  EXPECT_TRUE(MayWaitForMutex(futex));
  const BlockingCall fault = ParseBlockingCall("-1 0x7ffc00001230 0x401000\n").value_or(futex);
  EXPECT_EQ(fault.number, BlockingCall::kNoCall);
  EXPECT_EQ(fault.sp, 0x7ffc00001230u);
  EXPECT_EQ(fault.pc, 0x401000u);
  for (const char* const none : {"running\n", "", "-1 0x0 0x0\n", "0 0x1 0x2 0x3"})
    EXPECT_FALSE(ParseBlockingCall(none)) << none;
}

}  // namespace
}  // namespace ptop
