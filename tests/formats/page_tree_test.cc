#include "formats/html/page_tree.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <numeric>
#include <random>

namespace ptop {
namespace {

std::vector<uint64_t> NumbersOfColumn(const nlohmann::json& column) {
  return nlohmann::json::parse("[" + column.get<std::string>() + "]");
}

// Random stacks, half of them the baseline's. A frame's number is its function's.
class PageTreeOfRandomStacks : public testing::Test {
 protected:
  static constexpr uint32_t kMarker = 50;

  PageTreeOfRandomStacks() {
    std::iota(functions_.begin(), functions_.end(), 0);
    std::mt19937 random(7);
    for (std::vector<FrameId>& frames : frames_) {
      const size_t size = 1 + random() % 8;
      for (size_t depth = 0; depth < size; ++depth)
        frames.insert(frames.begin(), static_cast<FrameId>(1 + random() % (2 + 5 * depth)));
      const uint64_t period = 1 + random() % 100;
      stacks_.push_back(
          {{&functions_, frames},
           stacks_.size() % 2 == 0 ? PageFigures{period, 1, 0, 0} : PageFigures{0, 0, period, 1}});
    }
  }

  std::vector<uint32_t> functions_ = std::vector<uint32_t>(kMarker);
  std::vector<std::vector<FrameId>> frames_{1000};
  std::vector<PageStack> stacks_;
};

TEST_F(PageTreeOfRandomStacks, ThinningMeetsAnyLimitAndLosesNoSample) {
  for (const size_t limit : {3, 10, 100, 1000}) {
    const PageTree tree(0, kMarker, stacks_, limit);
    const nlohmann::json json = tree.Json(true);
    EXPECT_LE(tree.size(), limit);
    for (int figure = 0; figure < 4; ++figure) {
      const std::vector<uint64_t> column = NumbersOfColumn(json["self"][figure]);
      EXPECT_EQ(std::reduce(column.begin(), column.end()), SumOfAll(stacks_)[figure]);
    }
    const std::vector<uint64_t> up = NumbersOfColumn(json["up"]), functions = NumbersOfColumn(json["func"]),
                                samples = NumbersOfColumn(json["self"][kPageSamples]);
    uint64_t marked = 0;
    for (size_t node = 0; node < up.size(); ++node) {
      if (functions[node] == kMarker || functions[node - up[node]] == kMarker) marked += samples[node];
    }
    EXPECT_GT(marked, 0U);
    EXPECT_EQ(tree.shortened_samples(), marked);
  }
}

TEST_F(PageTreeOfRandomStacks, IsWholeIfItJustFits) {
  const PageTree whole(0, kMarker, stacks_, SIZE_MAX);
  EXPECT_EQ(PageTree(0, kMarker, stacks_, whole.size()).Json(true), whole.Json(true));
  EXPECT_GT(PageTree(0, kMarker, stacks_, whole.size() - 1).shortened_samples(), 0U);
}

TEST_F(PageTreeOfRandomStacks, PlacesAStackWhereItWasCounted) {
  for (const size_t limit : {10, 100, 1000, 100'000}) {
    PageTree tree(0, kMarker, stacks_, limit);
    std::vector<uint64_t> periods(tree.size());
    for (const PageStack& stack : stacks_) periods.at(tree.Place(stack.path)) += stack.figures[kPagePeriod];
    EXPECT_EQ(periods, NumbersOfColumn(tree.Json(false)["self"][kPagePeriod])) << limit;
  }
}

}  // namespace
}  // namespace ptop
