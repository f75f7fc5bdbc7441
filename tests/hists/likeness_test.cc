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

TEST(Likeness, OverloadsShowTheirParameters) {
  MadeUpSamples samples({.query = QueryOf({.sort = "sym"})});
  samples.Add("_Z3addi", 5);
  samples.Add("_ZN3BoxC1Ev", 2);
  samples.Add("_ZN3BoxC2Ev", 2);
  EXPECT_THAT(RowOrder(samples.Ask()), ElementsAre("add", "Box::Box"));
  samples.Add("_Z3addd", 1);
  EXPECT_THAT(RowOrder(samples.Ask()), ElementsAre("add(int)", "Box::Box", "add(double)"));
  EXPECT_THAT(RowOrder(samples.Ask(QueryOf({.sort = "sym"}, {.name_style = NameStyle::kFull}))),
              ElementsAre("add(int)", "Box::Box()", "add(double)"));
}

TEST(Likeness, AComparisonTellsOverloadsApartButOutlastsNewParameters) {
  const Query query = QueryOf({.sort = "sym"});
  MadeUpSamples before({}), after({});
  before.Add("_Z3addi", 5);
  before.Add("_Z3addd", 5);
  before.Add("old!_Z4sendi", 5);
  before.Ask();
  after.Add("_Z3addi", 5);
  after.Add("new!_Z4sendii", 5);
  after.store().SetBaseline(std::make_shared<Profile>(before.store().Export(query)));
  EXPECT_THAT(RowOrder(after.Ask(query)),
              testing::UnorderedElementsAre("add(int)", "add(double)", testing::StartsWith("send")));
}

TEST(Likeness, AFilterTakesAnySpellingOfAFunction) {
  MadeUpSamples samples({});
  samples.Add("_Z3addi", 3);
  samples.Add("_Z3addd", 2);
  samples.Add("_Z3hotv|_Z4warmv", 1);
  const auto rows = [&](const std::string& name) {
    Query query = QueryOf({.sort = "sym"});
    query.filter.symbols = {name};
    return RowOrder(samples.Ask(query));
  };
  EXPECT_THAT(rows("add"), ElementsAre("add(int)", "add(double)"));
  EXPECT_THAT(rows("add(double)"), ElementsAre("add(double)"));
  EXPECT_THAT(rows("warm"), ElementsAre("hot|warm"));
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
