#include <fmt/format.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include "collector/modules/processes.h"
#include "collector/proc/sample_clock.h"

namespace ptop {
namespace {

// Past the kernel's limit, so that /proc has none of them.
constexpr int kNoSuchPid = 5'000'000;

class LiveProcesses : public testing::Test {
 protected:
  Process& Start(int pid) {
    processes_.OnComm({.pid = pid, .tid = pid, .time = ++now_, .comm = "job", .exec = true});
    return *processes_.ThreadOf(pid, pid, now_).process;
  }
  void Map(Process& process, uint64_t page, std::string_view path) {
    processes_.AddMapping(process, {.time = ++now_, .start = {page << 12}, .length = 0x1000, .path = path});
  }
  static std::string PathAt(const Process& process, uint64_t page) {
    const Mapping* const mapping = process.maps().Find({page << 12});
    return mapping != nullptr ? mapping->file->path : "none";
  }

  WorkBudget budget_{/*live=*/true, /*frugal=*/true};
  Processes processes_{/*live=*/true, /*with_data=*/false, budget_, [](Process&, const Mapping&) {}};
  uint64_t now_ = 0;
};

TEST_F(LiveProcesses, OneThatMapsWithoutEndLosesOnlyItsOwnOldest) {
  Process& quiet = Start(kNoSuchPid);
  Map(quiet, 1, "/quiet");
  Process& greedy = Start(kNoSuchPid + 1);
  for (uint64_t page = 2; page <= 100'000; page += 2) Map(greedy, page, "//anon");
  EXPECT_LT(MappingMemory::total(), Processes::kMostOwnMappingBytes * 3 / 2);
  EXPECT_EQ(PathAt(greedy, 2), "none");
  EXPECT_EQ(PathAt(greedy, 100'000), "//anon");
  EXPECT_EQ(PathAt(quiet, 1), "/quiet");
  EXPECT_THAT(budget_.Notes().at(0).text,
              testing::HasSubstr(fmt::format("{} mappings", 50'000 - greedy.maps().mappings().size())));
}

TEST_F(LiveProcesses, ManyGreedyOnesGiveWayBeforeAQuietOne) {
  Process& quiet = Start(kNoSuchPid);
  Map(quiet, 1, "/quiet");
  const std::string long_path(4000, 'x');
  for (int pid = 1; pid <= 30; ++pid) {
    Process& greedy = Start(kNoSuchPid + pid);
    for (uint64_t page = 1; page <= 500; ++page) Map(greedy, page, long_path);
    EXPECT_LE(MappingMemory::total(), Processes::kMostMappingBytes);
  }
  EXPECT_EQ(PathAt(quiet, 1), "/quiet");
}

TEST_F(LiveProcesses, ThreadsAreBoundedAndTheSampledStay) {
  Map(Start(kNoSuchPid), 1, "/busy");
  for (int child = 1; child <= 60'000; ++child) {
    processes_.OnFork({.pid = kNoSuchPid + child,
                       .tid = kNoSuchPid + child,
                       .parent_pid = kNoSuchPid,
                       .parent_tid = kNoSuchPid,
                       .time = ++now_});
  }
  EXPECT_LE(processes_.thread_count(), Processes::kMostThreads);
  EXPECT_EQ(PathAt(*processes_.ThreadOf(kNoSuchPid, kNoSuchPid, now_).process, 1), "/busy");
}

TEST_F(LiveProcesses, NoStaleNameIsLeftWhereMappingsWereShed) {
  Process& process = Start(kNoSuchPid);
  for (const uint64_t page : {1, 3, 9}) Map(process, page, "/file");
  for (const uint64_t page : {2, 4}) Map(process, page, "//anon");
  processes_.OnShed({kNoSuchPid, 50, {{{0x1000}, {0x3000}, true}, {{0x3000}, {0x5000}, false}}});
  std::vector<std::string> paths;
  for (const uint64_t page : {1, 2, 3, 4, 9}) paths.push_back(PathAt(process, page));
  EXPECT_THAT(paths, testing::ElementsAre("none", "//anon", "none", "none", "/file"));
}

TEST_F(LiveProcesses, ProcBringsBackWhatWasShed) {
  Process& own = *processes_.ThreadOf(getpid(), getpid(), now_).process;
  const size_t before = own.maps().mappings().size();
  processes_.OnShed({getpid(), 1, {{{0}, {UINT64_MAX}, false}}});
  ASSERT_TRUE(own.maps().empty());
  processes_.RereadMaps(own, SampleClockNanos() + 2 * kNanosPerSecond);
  EXPECT_EQ(own.maps().mappings().size(), before);
}

TEST(WorkBudget, AProcessSpendsOnlyItsOwnPartAndAllTogetherOnlySoMuch) {
  WorkBudget budget(/*live=*/true, /*frugal=*/true);
  const auto granted_tenths = [&](Process& process, Chore chore) {
    for (int tenths = 0;; ++tenths) {
      WorkBudget::Permit permit = budget.Ask(process, chore);
      if (!permit) return tenths;
      permit.AddNanos(110 * kNanosPerMilli);
    }
  };
  Process greedy(1), other(2);
  EXPECT_EQ(granted_tenths(greedy, Chore::kNameSample), 5);
  EXPECT_EQ(granted_tenths(greedy, Chore::kReadJitFiles), 2);
  EXPECT_EQ(granted_tenths(other, Chore::kNameSample), 5);
  int by_a_crowd = 0;
  for (int pid = 3; pid < 100; ++pid) {
    Process process(pid);
    by_a_crowd += granted_tenths(process, Chore::kNameSample);
  }
  EXPECT_EQ(by_a_crowd, 9);
}

}  // namespace
}  // namespace ptop
