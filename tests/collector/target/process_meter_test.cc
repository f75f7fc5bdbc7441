#include "collector/target/process_meter.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "collector/proc/proc_tasks.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

// The script's `stage` waits for the test, and `burn` uses that many milliseconds in a child.
class ProcessMeterTest : public testing::Test {
 protected:
  void Launch(const std::string& script) {
    ASSERT_EQ(mkfifo((folder_ / "go").c_str(), 0600), 0);
    shell_.emplace(std::vector<std::string>{"sh", "-c",
                                            "exec 3<>go; stage() { echo; read x <&3; }; burn() { " +
                                                ProgramPath("periodic") + " 1000000 $1; }; " + script},
                   folder_.path());
    meter_.emplace(std::vector{shell_->pid()}, true);
    AwaitStage();
    meter_->Read(DescendantsOf({shell_->pid()}), [] {});
  }
  void AwaitStage() {
    ++stages_;
    ASSERT_TRUE(Eventually([&] { return shell_->out().size() == stages_; })) << shell_->err();
  }
  double MillisAtNextStage() {
    folder_.Write("go", "\n");
    AwaitStage();
    return static_cast<double>(meter_->Read({}, [] {}).nanos) / kNanosPerMilli;
  }

  TempDir folder_;
  std::optional<Subprocess> shell_;
  std::optional<ProcessMeter> meter_;
  size_t stages_ = 0;
};

TEST_F(ProcessMeterTest, ChildrenCountOnceWhetherOrNotTheyWereSeen) {
  Launch("stage; burn 100; stage; (burn 100; stage; burn 100); stage");
  EXPECT_NEAR(MillisAtNextStage(), 100, 30);
  EXPECT_NEAR(MillisAtNextStage(), 200, 50);
  EXPECT_NEAR(MillisAtNextStage(), 300, 50);
}

TEST_F(ProcessMeterTest, TimeFromBeforeTheStartStaysOutWhenItsProcessIsReaped) {
  Launch("(burn 200; stage; burn 50); stage");
  EXPECT_NEAR(MillisAtNextStage(), 50, 40);
}

}  // namespace
}  // namespace ptop
