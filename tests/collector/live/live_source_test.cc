#include "collector/live/live_source.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <csignal>
#include <mutex>

#include "base/clock.h"
#include "base/unique_fd.h"
#include "collector/proc/cgroup_mount.h"
#include "collector/proc/task_status.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

using testing::Contains;
using testing::HasSubstr;

class LiveSourceTest : public testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "per-CPU events need root";
    options_.target.pids = {busy_.pid()};
    options_.sampling.events = {"cpu-clock"};
    ASSERT_TRUE(ChooseColumns({}, options_.store.query).ok());
  }

  void Start() {
    StatusOr<std::unique_ptr<LiveSource>> started = LiveSource::Start(options_);
    ASSERT_TRUE(started.ok()) << MessageOf(started.status());
    source_ = *std::move(started);
  }
  // Of all samples so far. A refresh may give up on a resolver that is far behind.
  EventCounts Counts() {
    EXPECT_TRUE(Eventually([&] { return source_->Refresh().ok() && source_->IsUpToDate(); }));
    return source_->store().Snapshot(0, options_.store.query).events[0].counts;
  }
  bool GetsMoreSamples() {
    const uint64_t before = Counts().samples;
    return Eventually([&] { return Counts().samples > before + 20; });
  }
  bool NotesEventually(const std::string& words) {
    return Eventually([&] {
      Counts();
      return testing::Value(source_->State().notes, Contains(HasSubstr(words)));
    });
  }

  Subprocess busy_{{ProgramPath("split"), "120"}};
  LiveOptions options_;
  std::unique_ptr<LiveSource> source_;
};

TEST_F(LiveSourceTest, APauseTakesNoSamples) {
  const auto stop_target = [&] {
    kill(busy_.pid(), SIGSTOP);
    return Eventually([&] { return ReadTaskStatus(busy_.pid()).value().state == 'T'; });
  };
  clockid_t target_clock = 0;
  ASSERT_EQ(clock_getcpuclockid(busy_.pid(), &target_clock), 0);
  ASSERT_NO_FATAL_FAILURE(Start());
  ASSERT_TRUE(GetsMoreSamples());
  ASSERT_TRUE(stop_target());
  const uint64_t at_pause = Counts().samples;
  source_->SetPaused(true);
  const uint64_t cpu_at_pause = Counts().cpu_nanos;  // The reader has paused by the time that it answers.
  const uint64_t goal = NowNanos(target_clock) + 50 * kNanosPerMilli;
  kill(busy_.pid(), SIGCONT);
  ASSERT_TRUE(Eventually([&] { return NowNanos(target_clock) > goal; }));
  ASSERT_TRUE(stop_target());
  source_->SetPaused(false);
  EXPECT_LT(Counts().samples, at_pause + 5);
  EXPECT_LT(Counts().cpu_nanos, cpu_at_pause + 25 * kNanosPerMilli);
  kill(busy_.pid(), SIGCONT);
  EXPECT_TRUE(GetsMoreSamples());
}

TEST_F(LiveSourceTest, EveryKindOfTargetHasItsCpuTime) {
  clockid_t target_clock = 0;
  ASSERT_EQ(clock_getcpuclockid(busy_.pid(), &target_clock), 0);
  // Its samples cannot stand in for a meter.
  options_.sampling.events = {"major-faults"};
  std::vector<Target> targets = {{.pids = {busy_.pid()}}, {.user = geteuid()}, {.all_cpus = true}};
  if (access("/proc/self/schedstat", F_OK) == 0) targets.push_back({.tids = {busy_.pid()}});
  if (const std::optional<CgroupMount> mount = FindPerfCgroupMount();
      mount && access((mount->directory + "/cpu.stat").c_str(), F_OK) == 0)
    targets.push_back({.cgroups = {"/"}});
  for (const Target& target : targets) {
    options_.target = target;
    const uint64_t before = NowNanos(target_clock), began = NowNanos();
    ASSERT_NO_FATAL_FAILURE(Start());
    const uint64_t goal = NowNanos(target_clock) + 150 * kNanosPerMilli;
    ASSERT_TRUE(Eventually([&] { return NowNanos(target_clock) > goal; }));
    source_->Stop();
    const bool alone = !target.pids.empty() || !target.tids.empty();
    const uint64_t most =
        alone ? NowNanos(target_clock) - before : (NowNanos() - began) * sysconf(_SC_NPROCESSORS_ONLN) * 2;
    const EventCounts counts = Counts();
    EXPECT_GT(counts.cpu_nanos, 100 * kNanosPerMilli) << source_->State().title;
    EXPECT_LT(counts.cpu_nanos, most + 20 * kNanosPerMilli) << source_->State().title;
    EXPECT_EQ(counts.unsampled_nanos, 0U);
  }
}

TEST_F(LiveSourceTest, StartsCollectingWhatAKeyNeeds) {
  options_.sampling.spare_registers = true;
  ASSERT_NO_FATAL_FAILURE(Start());
  ASSERT_TRUE(GetsMoreSamples());
  for (const auto& [key, pattern] : {std::pair("srcline", "split\\.c:[0-9]+"),
                                     {"addr", "0x[1-9a-f].*"},
                                     {"time", "2[0-9-]+ [0-9:.]+"},
                                     {"reg.sp", "0x[1-9a-f].*"}}) {
    Query query;
    ASSERT_TRUE(ChooseColumns({.sort = key}, query).ok());
    ASSERT_TRUE(source_->Serve(query).ok()) << key;
    std::vector<std::string> cells;
    const auto has_value = testing::Contains(testing::MatchesRegex(pattern));
    EXPECT_TRUE(Eventually([&] {
      Counts();
      const Table table = source_->store().Snapshot(0, query);
      cells.clear();
      for (const Row& row : table.rows) cells.push_back(table.Cell(row, query.keys[0]));
      return testing::Value(cells, has_value);
    })) << key;
    EXPECT_THAT(cells, testing::Not(Contains(testing::AnyOf("0x0", "0.000000"))));
  }
  Query by_parent{.keys = {{.kind = SortKey::Kind::kParent}}};
  EXPECT_THAT(MessageOf(source_->Serve(by_parent)), HasSubstr("sample with -g"));
}

TEST_F(LiveSourceTest, RefusesRegistersThatTheKernelDoesNotSave) {
  options_.sampling = {.measured = Measured::kOffCpu};
  options_.resolve.needs.registers = {"sp"};
  EXPECT_THAT(MessageOf(LiveSource::Start(options_).status()),
              HasSubstr("saves no registers for context-switches"));
}

TEST_F(LiveSourceTest, ARateThatStartsLoweredSaysSo) {
  options_.target = {.all_cpus = true};
  options_.sampling.sample_budget = 20;
  ASSERT_NO_FATAL_FAILURE(Start());
  Counts();
  EXPECT_THAT(source_->State().notes, Contains(HasSubstr("lowered the rate")));
}

TEST_F(LiveSourceTest, ProgressGoesOnWithoutSamples) {
  ASSERT_NO_FATAL_FAILURE(Start());
  source_->SetPaused(true);
  Counts();
  const uint64_t progress = source_->Progress();
  EXPECT_TRUE(Eventually([&] { return source_->Progress() > progress + 1; }));
}

TEST_F(LiveSourceTest, TheTargetsExitWakesTheViewOnce) {
  ASSERT_NO_FATAL_FAILURE(Start());
  ASSERT_TRUE(GetsMoreSamples());
  kill(busy_.pid(), SIGKILL);
  pollfd wake{.fd = source_->wake_fd(), .events = POLLIN};
  ASSERT_EQ(poll(&wake, 1, 30'000), 1);
  const uint64_t samples = Counts().samples;
  EXPECT_FALSE(source_->State().live);
  EXPECT_EQ(source_->State().ending, fmt::format("pid {} exited", busy_.pid()));
  EXPECT_EQ(poll(&wake, 1, 0), 0);
  source_->Stop();
  EXPECT_EQ(Counts().samples, samples);
}

// Disabling all of a CPU's events behind ptop's back is what a moment offline does.
TEST_F(LiveSourceTest, EventsThatTheKernelStoppedAreReopenedThroughTheOpener) {
  std::mutex mutex;
  std::vector<UniqueFd> opened;
  options_.target = {.user = geteuid()};
  options_.sampling.period = kNanosPerMilli;  // So that no change of turn enables them.
  options_.open_event = [&](const OpenRequest& request) {
    const int fd = OpenEventDirectly(request);
    const std::lock_guard lock(mutex);
    if (fd >= 0) opened.emplace_back(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    return fd;
  };
  ASSERT_NO_FATAL_FAILURE(Start());
  ASSERT_TRUE(GetsMoreSamples());
  {
    const std::lock_guard lock(mutex);
    for (const UniqueFd& fd : opened) ioctl(fd.get(), PERF_EVENT_IOC_DISABLE, 0);
  }
  EXPECT_TRUE(GetsMoreSamples());
  source_.reset();
}

TEST_F(LiveSourceTest, ACgroupWithoutTheControllerIsExplained) {
  if (!FindPerfCgroupMount()) GTEST_SKIP() << "no cgroup hierarchy is mounted";
  options_.target = {.cgroups = {"/"}};
  options_.open_event = [](const OpenRequest& request) {
    return request.cgroup_fd >= 0 ? -ENOENT : OpenEventDirectly(request);
  };
  EXPECT_THAT(MessageOf(LiveSource::Start(options_).status()), HasSubstr("perf_event controller"));
}

TEST_F(LiveSourceTest, TheDefaultRateIsLoweredToTheBudget) {
  options_.sampling.sample_budget = 20;
  ASSERT_NO_FATAL_FAILURE(Start());
  ASSERT_TRUE(NotesEventually("lowered the rate"));
  EXPECT_LT(source_->store().events()[0].frequency, 997U);
  kill(busy_.pid(), SIGSTOP);
  const EventCounts before = Counts();
  kill(busy_.pid(), SIGCONT);
  ASSERT_TRUE(Eventually([&] { return Counts().samples > before.samples + 3; }));
  const EventCounts after = Counts();
  EXPECT_GT((after.period - before.period) / (after.samples - before.samples), 1'100'000U);
}

}  // namespace
}  // namespace ptop
