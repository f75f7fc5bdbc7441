#include "base/search.h"

#include <gtest/gtest.h>

#include "base/plural.h"

namespace ptop {
namespace {

TEST(Search, CaseCountsOnlyWithACapital) {
  EXPECT_TRUE(HoldsTyped("sqlite3BtreeInsert", "btreein"));
  EXPECT_TRUE(HoldsTyped("sqlite3BtreeInsert", "BtreeIn"));
  EXPECT_FALSE(HoldsTyped("sqlite3BtreeInsert", "Btreein"));
  EXPECT_TRUE(HoldsTyped("计算Sum", "算s"));
  EXPECT_FALSE(HoldsTyped("s", "su"));
  EXPECT_TRUE(HoldsTyped("", ""));
}

TEST(Plural, OnlyOneIsSingular) {
  EXPECT_EQ(Quantity(0, "sample") + ", " + Quantity(1, "sample") + ", " + Quantity("1.00M", "sample"),
            "0 samples, 1 sample, 1.00M samples");
}

}  // namespace
}  // namespace ptop
