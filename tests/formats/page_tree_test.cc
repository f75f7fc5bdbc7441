#include "formats/html/page_tree.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <numeric>
#include <random>

namespace ptop {
namespace {

TEST(PageTree, ThinningMeetsAnyLimitAndLosesNoSample) {
  constexpr uint32_t kMarker = 50;
  std::mt19937 random(7);
  for (const size_t limit : {3, 10, 100, 1000}) {
    PageTree tree(0);
    for (int stack = 0; stack < 1000; ++stack) {
      std::vector<uint32_t> path(1 + random() % 8);
      for (size_t depth = 0; depth < path.size(); ++depth) path[depth] = 1 + random() % (2 + 5 * depth);
      const uint64_t period = 1 + random() % 100;
      tree.Add(path,
               stack % 2 == 0 ? PageTree::Figures{period, 1, 0, 0} : PageTree::Figures{0, 0, period, 1});
    }
    const nlohmann::json before = tree.Json(true);
    const uint64_t shortened = tree.Thin(limit, kMarker);
    const nlohmann::json after = tree.Json(true);

    EXPECT_LE(after["up"].size(), limit);
    EXPECT_EQ(after["function_total"], before["function_total"]);
    const auto sum = [](const std::vector<uint64_t>& column) {
      return std::reduce(column.begin(), column.end());
    };
    for (int figure = 0; figure < 4; ++figure)
      EXPECT_EQ(sum(after["self"][figure]), sum(before["self"][figure]));
    uint64_t marked = 0;
    for (size_t node = 0; node < after["up"].size(); ++node) {
      const size_t parent = node - after["up"][node].get<size_t>();
      if (after["func"][node] == kMarker || after["func"][parent] == kMarker)
        marked += after["self"][1][node].get<uint64_t>();
    }
    EXPECT_GT(shortened, 0U);
    EXPECT_EQ(shortened, marked);
  }
}

}  // namespace
}  // namespace ptop
