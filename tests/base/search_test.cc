#include "base/search.h"

#include <gtest/gtest.h>

#include "base/plural.h"

namespace ptop {
namespace {

TEST(Search, CaseCountsOnlyWithACapital) {
  EXPECT_TRUE(ContainsSmartCase("sqlite3BtreeInsert", "btreein"));
  EXPECT_TRUE(ContainsSmartCase("sqlite3BtreeInsert", "BtreeIn"));
  EXPECT_FALSE(ContainsSmartCase("sqlite3BtreeInsert", "Btreein"));
  EXPECT_TRUE(ContainsSmartCase("计算Sum", "算s"));
  EXPECT_FALSE(ContainsSmartCase("s", "su"));
  EXPECT_TRUE(ContainsSmartCase("", ""));
}

TEST(Plural, OnlyOneIsSingular) {
  EXPECT_EQ(Quantity(0, "sample") + ", " + Quantity(1, "sample") + ", " + Quantity("1.00M", "sample"),
            "0 samples, 1 sample, 1.00M samples");
}

}  // namespace
}  // namespace ptop
