// Rows that look the same are one row.
#include <gmock/gmock.h>

#include "tests/support/made_up_samples.h"

namespace ptop {
namespace {

using testing::ElementsAre;

TEST(Likeness, TwoBuildsOfAFunctionAreOneRowAndOneBranch) {
  const Query query = QueryOf({.live = true, .children = true});
  MadeUpSamples samples({.query = query});
  samples.Add("main;work", 3);
  samples.build_id = "02";
  samples.Add("main;work", 1);
  const Table table = samples.Ask();
  ASSERT_THAT(RowOrder(table), ElementsAre("demo main", "demo work"));
  EXPECT_EQ(table.FiguresOf(table.rows[1]).samples, 4);
  const CallTree tree =
      samples.store().Tree(0, query,
                           {.shape = TreeRequest::Shape::kCallers,
                            .function = FunctionValue(*table.names, table.rows[1].frame, query)});
  ASSERT_EQ(tree.nodes.size(), 3U);
  EXPECT_EQ(tree.nodes[2].samples, 4);

  MadeUpSamples saved({.query = query});
  saved.store().Add(samples.store().Export(query));
  EXPECT_EQ(RowOrder(saved.Ask()), RowOrder(table));
}

TEST(Likeness, OverloadsAreOneRowUntilTheirParametersShow) {
  MadeUpSamples samples({});
  samples.Add("_Z3addi", 2);
  samples.Add("_Z3addi;_Z3addd", 1);
  const Table table = samples.Ask(QueryOf({.sort = "sym", .children = true}));
  ASSERT_THAT(RowOrder(table), ElementsAre("add"));
  EXPECT_EQ(table.FiguresOf(table.rows[0]).children_samples, 3);
  EXPECT_THAT(RowOrder(samples.Ask(QueryOf({.sort = "sym"}, {.name_style = NameStyle::kFull}))),
              ElementsAre("add(int)", "add(double)"));
  EXPECT_THAT(RowOrder(samples.Ask(QueryOf({.sort = "sym"}, {.split_namesakes = true}))),
              ElementsAre("add", "add"));
}

TEST(Likeness, OnlyWhatIsShownTellsRowsApart) {
  MadeUpSamples samples({});
  samples.Add("a!read", 3);
  samples.Add("b!read", 2);
  samples.Add("[kernel]!read", 1);
  EXPECT_THAT(RowOrder(samples.Ask(QueryOf({.sort = "dso,sym"}))),
              ElementsAre("a read", "b read", "[kernel] read"));
  EXPECT_THAT(RowOrder(samples.Ask(QueryOf({.sort = "sym"}))),
              ElementsAre("read", "read"));  // One has `[k]`.
  EXPECT_THAT(RowOrder(samples.Ask(QueryOf({.sort = "sym"}, {.level_marks = false}))), ElementsAre("read"));
  EXPECT_EQ(samples.Ask(QueryOf({.sort = "sym,dso"}, {.hierarchy = true})).rows.size(), 5U);
}

TEST(Likeness, FilesOfOneNameAreOneRowUntilTheirPathsShow) {
  MadeUpSamples samples({});
  Names& names = samples.store().names();
  for (const char* path : {"/old/util.c", "/new/util.c"}) {
    const FrameId frame = names.Intern(
        Frame{.function = names[samples.FrameOf("f")].function, .file = names.Intern(path), .line = 7});
    samples.Add(std::span(&frame, 1), 1, {});
  }
  EXPECT_THAT(RowOrder(samples.Ask(QueryOf({.sort = "srcline,srcfile"}))), ElementsAre("util.c:7 util.c"));
  EXPECT_EQ(samples.Ask(QueryOf({.sort = "srcline"}, {.full_paths = true})).rows.size(), 2U);
}

}  // namespace
}  // namespace ptop
