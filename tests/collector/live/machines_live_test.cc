// Samples against models of the machines that users have, with the clock in place of their counters.
#include <gmock/gmock.h>
#include <sched.h>

#include "base/clock.h"
#include "collector/live/live_source.h"
#include "collector/plan/event_listing.h"
#include "collector/proc/online_cpus.h"
#include "tests/collector/plan/machine_model.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

using testing::Contains;
using testing::HasSubstr;

class LiveMachines : public testing::Test {
 protected:
  void SetUp() override {
    const std::vector<int> cpus = OnlineCpus().Read();
    if (geteuid() != 0 || cpus.size() < 2 || cpus[1] != 1) GTEST_SKIP() << "this needs root and two CPUs";
    options_.target.pids = {busy_.pid()};
    ASSERT_TRUE(ChooseColumns({}, options_.store.query).ok());
  }

  void Use(const Machine& machine) {
    source_.reset();
    model_.emplace(machine, MachineModel::Backing::kSoftware);
    options_.open_event = model_->opener();
    options_.event_directories = model_->directories();
  }
  testing::AssertionResult Starts() {
    StatusOr<std::unique_ptr<LiveSource>> started = LiveSource::Start(options_);
    if (!started.ok()) return testing::AssertionFailure() << MessageOf(started.status());
    source_ = *std::move(started);
    return testing::AssertionSuccess();
  }
  void PinTo(int cpu) const {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    ASSERT_EQ(sched_setaffinity(busy_.pid(), sizeof set, &set), 0);
  }
  Table Latest() {
    EXPECT_TRUE(Eventually([&] { return source_->Refresh().ok() && source_->IsUpToDate(); }));
    return source_->store().Snapshot(0, options_.store.query);
  }
  EventCounts Counts() { return Latest().events[0].counts; }
  bool GetsSamples() {
    const uint64_t before = Counts().samples;
    return Eventually([&] { return Counts().samples > before + 30; });
  }
  std::vector<std::string> Notes() {
    Latest();
    std::vector<std::string> texts;
    for (const Note& note : source_->State().notes) texts.push_back(note.text);
    return texts;
  }
  std::string EventName() const { return source_->store().events()[0].name; }

  Subprocess busy_{{ProgramPath("split"), "120"}};
  LiveOptions options_;
  std::optional<MachineModel> model_;
  std::unique_ptr<LiveSource> source_;
};

TEST_F(LiveMachines, BothKindsOfCoreGiveCyclesAndNoFalseAlarm) {
  for (const Machine& machine : {Machine::IntelHybrid(), Machine::ArmBigLittle(6, 1)}) {
    Use(machine);
    ASSERT_TRUE(Starts());
    EXPECT_EQ(EventName(), "cycles");
    for (const int cpu : {0, 1}) {
      PinTo(cpu);
      EXPECT_TRUE(GetsSamples()) << cpu;
    }
    EXPECT_GT(Counts().enabled_nanos, 0U);
    EXPECT_EQ(Counts().multiplexed_nanos, 0U);
  }
}

TEST_F(LiveMachines, TimeOnTheOtherKindOfCoreIsNotMultiplexing) {
  Use(Machine::IntelHybrid());
  options_.sampling.events = {"cpu_core/cycles/", "cpu-clock"};
  PinTo(1);
  ASSERT_TRUE(Starts());
  ASSERT_TRUE(Eventually([&] {
    Latest();
    return source_->store().Snapshot(1, options_.store.query).events[0].counts.samples > 30;
  }));
  PinTo(0);
  ASSERT_TRUE(GetsSamples());
  EXPECT_EQ(Counts().multiplexed_nanos, 0U);
}

TEST_F(LiveMachines, ACoreThatWasOfflineWhenItsKindWasListedIsSampled) {
  Machine machine = Machine::IntelHybrid();
  machine.cores[1].listed = "1000";
  Use(machine);
  PinTo(1);
  ASSERT_TRUE(Starts());
  EXPECT_TRUE(GetsSamples());
}

TEST_F(LiveMachines, ADefaultThatNeverFiresFallsBackToTheClock) {
  Use(Machine::Silent());
  ASSERT_TRUE(Starts());
  EXPECT_EQ(EventName(), "cpu-clock");
  EXPECT_TRUE(GetsSamples());
  EXPECT_THAT(Notes(), Contains(HasSubstr("never fire")));
}

TEST_F(LiveMachines, ANamedEventThatNeverFiresIsKeptAndExplained) {
  Use(Machine::Silent());
  EXPECT_THAT(ListEvents("", model_->opener(), model_->directories()).notes,
              Contains(HasSubstr("never fire")));
  options_.sampling.events = {"instructions"};
  ASSERT_TRUE(Starts());
  EXPECT_EQ(EventName(), "instructions");
  EXPECT_THAT(Notes(), Contains(HasSubstr("use -e cpu-clock")));
}

// An event for a task waits, enabled, while the task is on another CPU, just as one does for a counter.
TEST_F(LiveMachines, MultiplexingIsMeasured) {
  Use(Machine::Intel());
  options_.target = {.cpus = {0, 1}};
  options_.open_event = [&, model = model_->opener()](OpenRequest request) {
    if (request.attr.freq) request.tid = busy_.pid();
    return model(request);
  };
  ASSERT_TRUE(Starts());
  EXPECT_TRUE(Eventually([&] {
    const EventCounts counts = Counts();
    return counts.enabled_nanos > 100 * kNanosPerMilli && std::abs(counts.multiplexed_percent() - 50) < 3;
  }));
  EXPECT_THAT(CaveatsOf(Counts()), Contains(HasSubstr("Multiplexed")));
  EXPECT_THAT(Notes(), Contains(HasSubstr("more events than free counters")));
}

TEST_F(LiveMachines, IbsSamplesOnlyTheTargetWhereItCannotFollowTasks) {
  const Subprocess other({ProgramPath("chain"), "120"});
  options_.sampling.events = {"cycles:P"};
  for (const Target& target : {options_.target, Target{.command = {ProgramPath("split"), "120"}}}) {
    Use(Machine::Amd(6, 1));
    options_.target = target;
    ASSERT_TRUE(Starts());
    EXPECT_TRUE(GetsSamples());
    Query by_command;
    ASSERT_TRUE(ChooseColumns({.sort = "comm"}, by_command).ok());
    const Table table = source_->store().Snapshot(0, by_command);
    for (const Row& row : table.rows) EXPECT_NE(table.Cell(row, by_command.keys[0]), "chain");
    source_->Stop();
    source_->EndCommand();
  }
}

TEST_F(LiveMachines, LoadLatencyIsSampledAndPausedBesideItsCompanion) {
  Use(Machine::Intel());
  options_.target = {.command = {ProgramPath("split"), "120"}};
  options_.resolve.needs.mode = Mode::kMemory;
  ASSERT_TRUE(Starts());
  EXPECT_EQ(source_->store().events().size(), 1U);
  EXPECT_TRUE(GetsSamples());
  source_->SetPaused(true);
  Latest();
  source_->SetPaused(false);
  EXPECT_TRUE(GetsSamples());
  source_->Stop();
  source_->EndCommand();
}

TEST_F(LiveMachines, ALimitThatFallsAfterThePlanLowersTheRate) {
  Use(Machine::Intel());
  options_.sampling.frequency = 4000;
  options_.open_event = [&, model = model_->opener()](const OpenRequest& request) {
    if (request.attr.watermark) model_->SetMaxSampleRate(1000);  // The rings are being made.
    return model(request);
  };
  ASSERT_TRUE(Starts());
  EXPECT_TRUE(GetsSamples());
  source_->Stop();
  EXPECT_EQ(model_->accepted().back().attr.sample_freq, 1000U);
}

TEST_F(LiveMachines, ShortThreadsMoveCyclesToPerCpuEvents) {
  Use(Machine::Amd(6, 12));
  const Subprocess churn({ProgramPath("hard/late_threads"), "120", "300"});
  options_.target.pids = {churn.pid()};
  ASSERT_TRUE(Starts());
  EXPECT_TRUE(Eventually([&] { return testing::Value(Notes(), Contains(HasSubstr("moved to per-CPU"))); }));
}

}  // namespace
}  // namespace ptop
