#include "collector/modules/module_shares.h"

#include <gtest/gtest.h>

namespace ptop {
namespace {

TEST(ModuleSharesTest, GoByWeightAndCountCallersOnce) {
  Names names;
  const auto frame_in = [&](const char* build_id) {
    const ModuleId module = names.Intern(Module{.name = build_id, .build_id = build_id});
    return names.Intern(Frame{.function = names.Intern(Function{.module = module})});
  };
  const FrameId caller = frame_in("ca"), often = frame_in("0f"), heavy = frame_in("ea"),
                rare = frame_in("7a");
  ModuleShares shares;
  const auto count = [&](FrameId leaf, uint64_t period, uint32_t event = 0) {
    const std::vector stack = {leaf, caller, caller};
    shares.Count({.event = event, .stack = {stack}, .period = period}, names);
  };
  for (int i = 0; i < 100'000; ++i) count(i % 1000 == 7 ? rare : often, 1);
  count(heavy, 100'000);
  EXPECT_NEAR(shares.ShareOf("ca"), 1, 0.002);
  EXPECT_NEAR(shares.ShareOf("0f"), 0.5, 0.005);
  EXPECT_NEAR(shares.ShareOf("ea"), 0.5, 0.002);
  EXPECT_LT(shares.ShareOf("7a"), 0.005);

  for (int i = 0; i < 10; ++i) shares.Fade();
  count(rare, 200);
  EXPECT_NEAR(shares.ShareOf("7a"), 0.5, 0.02);
  count(heavy, 1, 1);
  EXPECT_EQ(shares.ShareOf("ea"), 1);
}

}  // namespace
}  // namespace ptop
