#include <gmock/gmock.h>

#include "tests/support/made_up_samples.h"

namespace ptop {
namespace {

using testing::HasSubstr;

// `FIELDS by ORDER`.
std::string ShapeOf(const ColumnChoices& choices, Query query = {}) {
  if (const Status status = ChooseColumns(choices, query); !status.ok()) return MessageOf(status);
  const auto words = [&](const std::vector<Field>& fields) {
    std::string text;
    for (const Field& field : fields)
      text += (text.empty() ? "" : ",") +
              (field.is_key ? query.keys[field.key].Name() : std::string(MeasureName(field.measure)));
    return text;
  };
  return words(query.fields) + " by " + words(query.order);
}

TEST(Columns, EachModeHasItsDefault) {
  EXPECT_EQ(ShapeOf({}), "overhead,comm,dso,symbol by overhead");
  EXPECT_EQ(ShapeOf({.live = true, .children = true}),
            "overhead_children,overhead,dso,symbol by overhead_children");
  EXPECT_EQ(ShapeOf({.mode = Mode::kBranch, .children = true}),
            "overhead,comm,dso_from,symbol_from,symbol_to,cycles by overhead");
  EXPECT_THAT(ShapeOf({.mode = Mode::kMemory}),
              HasSubstr("overhead,local_weight,mem,symbol,dso,symbol_daddr"));
}

TEST(Columns, FieldsAndSortFollowPerf) {
  EXPECT_EQ(ShapeOf({.fields = "period,sym", .children = true}), "period,symbol by period,symbol");
  EXPECT_EQ(ShapeOf({.sort = "dso", .fields = "sample,sym"}), "sample,symbol,dso by dso,sample,symbol");
  EXPECT_EQ(ShapeOf({.fields = "+period"}), "overhead,period,comm,dso,symbol by overhead");
  EXPECT_EQ(ShapeOf({.live = true, .sort = "+pid"}), "overhead,dso,symbol,pid by overhead");
  EXPECT_EQ(ShapeOf({.sort = "overhead_sys,sym"}), "overhead,overhead_sys,symbol by overhead_sys,symbol");
  EXPECT_EQ(ShapeOf({.sort = " SYM, dso ,sym"}), "overhead,symbol,dso by overhead");
  EXPECT_EQ(ShapeOf({}, {.filter = {.dsos = {"libc"}}}), "overhead,comm,symbol by overhead");
}

TEST(Columns, ErrorsSayWhatWouldWork) {
  EXPECT_THAT(ShapeOf({.sort = "function"}),
              testing::AllOf(HasSubstr("'function'"), HasSubstr("symbol, tid")));
  EXPECT_THAT(ShapeOf({.sort = "mispredict"}), HasSubstr("add -b"));
  EXPECT_THAT(ShapeOf({.sort = "snoop"}), HasSubstr("--mem-mode"));
  EXPECT_THAT(ShapeOf({.sort = "reg."}), HasSubstr("reg.dx"));
  EXPECT_THAT(ShapeOf({.sort = "reg.a,reg.b,reg.c,reg.d,reg.e"}), HasSubstr("at most 4"));
  EXPECT_THAT(ShapeOf({.sort = ","}), HasSubstr("at least one"));
  EXPECT_THAT(ShapeOf({}, {.parent_pattern = "("}), HasSubstr("--parent"));
}

TEST(Columns, KeysSayWhatTheyNeed) {
  Needs needs{.threads = false, .cpus = false};
  AddNeeds(QueryOf({.sort = "reg.dx,tid,srcline,reg.ax"}), needs);
  EXPECT_THAT(needs.registers, testing::ElementsAre("dx", "ax"));
  EXPECT_TRUE(needs.threads && needs.call_sites);
  EXPECT_FALSE(needs.cpus || needs.stacks);
}

}  // namespace
}  // namespace ptop
