#include <gtest/gtest.h>

#include <random>

#include "tests/fuzz/fuzz_target.h"

namespace ptop {
namespace {

class FuzzTargetTest : public testing::TestWithParam<std::string> {};

TEST_P(FuzzTargetTest, AcceptsItsSeedsAndSurvivesDamageToThem) {
  const std::unique_ptr<FuzzTarget> target = MakeFuzzTarget(GetParam());
  const std::vector<std::string> seeds = target->Seeds();
  ASSERT_FALSE(seeds.empty());
  for (size_t seed = 0; seed < seeds.size(); ++seed) EXPECT_TRUE(target->Run(seeds[seed])) << "seed " << seed;

  EXPECT_FALSE(target->Run(""));
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    std::string input = seeds[random() % seeds.size()];
    const size_t place = random() % input.size();
    input[place] = static_cast<char>(random());
    target->Run(input);
  }
}

INSTANTIATE_TEST_SUITE_P(All, FuzzTargetTest, testing::ValuesIn(FuzzTargetNames()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace ptop
