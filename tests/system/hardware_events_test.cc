// These need a PMU. QEMU's aarch64 has one, so `./dev guest aarch64` runs them on any host.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

class HardwareEvents : public testing::Test {
 protected:
  void SetUp() override {
    if (RunPtop({"-e", "cycles", "--format", "json", "--", "true"}).status != 0)
      GTEST_SKIP() << "there is no PMU";
  }

  static void ExpectRightSplit(std::vector<std::string> options, const std::string& event) {
    options.insert(options.end(),
                   {"-g", "--children", "--no-inline", "--format", "json", "--", ProgramPath("split"), "4"});
    const Outcome outcome = RunPtop(options);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const nlohmann::json table = nlohmann::json::parse(outcome.out).at("events").at(0);
    EXPECT_THAT(table.at("name").get<std::string>(), testing::StartsWith(event));
    std::map<std::string, double> children;
    for (const nlohmann::json& row : table.at("rows"))
      children[row.at("symbol")] = row.at("overhead_children");
    EXPECT_GE(children["main"], 97) << outcome.out;
    EXPECT_NEAR(children["parse"], 60, 4);
    EXPECT_NEAR(children["render"], 30, 4);
    EXPECT_NEAR(children["flush"], 10, 4);
  }
};

TEST_F(HardwareEvents, CyclesIsTheDefault) { ExpectRightSplit({}, "cycles"); }

TEST_F(HardwareEvents, TheModelsOwnNameForCyclesWorks) {
  if (RunPtop({"list"}).out.find("arm_ac57::") == std::string::npos) GTEST_SKIP() << "this is no Cortex-A57";
  ExpectRightSplit({"-e", "arm_ac57::CPU_CYCLES"}, "arm_ac57::CPU_CYCLES");
}

}  // namespace
}  // namespace ptop
