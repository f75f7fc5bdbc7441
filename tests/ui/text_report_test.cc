#include "ui/text_report.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "tests/support/made_up_samples.h"

namespace ptop {
namespace {

class TextReportTest : public testing::Test {
 protected:
  using Drawing = CallGraphStyle::Drawing;

  TextReportTest() {
    samples_.Add("main;parse;leaf", 6);
    samples_.Add("main;render;leaf", 1);
    samples_.Add("main;render", 3);
    samples_.store().EndInterval(1);
  }

  // The first row and its chains, from the leaf.
  std::string Chains(CallGraphStyle style) {
    style.direction = CallGraphStyle::Direction::kCalleeFirst;
    return TextReport(samples_, QueryOf({.sort = "sym"}, {.max_rows = 1}),
                      {.call_graph = style, .quiet = true});
  }
  std::string Plain(const Query& query, TextStyle style = {}) {
    style.call_graph.drawing = Drawing::kNone;
    return TextReport(samples_, query, style);
  }

  MadeUpSamples samples_{{}};
};

TEST_F(TextReportTest, HasPerfsPreambleAndColumns) {
  EXPECT_EQ(Plain(QueryOf({.show_samples = true})),
            "# Profile of demo\n#\n#\n# Total Lost Samples: 0\n#\n"
            "# Samples: 10  of event 'cpu-clock'\n# Event count (approx.): 10000\n"
            "# Amount: 10.0us in 1.00s; the target used <0.001 CPUs\n#\n"
            "# Overhead       Samples  Command  Shared Object  Symbol    \n"
            "# ........  ............  .......  .............  ..........\n#\n"
            "    70.00%             7  demo     demo           [.] leaf\n"
            "    30.00%             3  demo     demo           [.] render\n\n");
}

TEST_F(TextReportTest, SaysWhatIsMissing) {
  samples_.store().AddCounts(0, {.dropped = 6, .lost = 4, .truncated = 2, .trimmed = 1});
  samples_.state.idle_percent = 12.5;
  samples_.store().AddCounts(
      0, {.cpu_nanos = 100, .unsampled_nanos = 3, .enabled_nanos = 100, .multiplexed_nanos = 25});
  const std::string text = Plain(QueryOf({}));
  for (const char* const line :
       {"# Total Lost Samples: 4\n", "# Lost: 4 samples (20.00%)", "# Dropped: 6 samples (30.00%)",
        "# Truncated: 2 samples (20.00%)", "# Trimmed: 1 sample (10.00%)", "# Idle: 12.50%",
        "# Unsampled: 3.00%", "# Multiplexed: the event had no counter for 25.00%"}) {
    EXPECT_THAT(text, testing::HasSubstr(line));
  }
}

TEST_F(TextReportTest, DrawsChildrenGraphs) {
  EXPECT_EQ(
      TextReport(samples_,
                 QueryOf({.sort = "sym", .children = true}, {.filter = {.symbols = {"main", "render"}}}),
                 {.quiet = true}),
      "   100.00%     0.00%  [.] main\n"
      "            |\n"
      "            ---main\n"
      "               |          \n"
      "               |--60.00%--parse\n"
      "               |          leaf\n"
      "               |          \n"
      "                --40.00%--render\n"
      "                          |          \n"
      "                           --10.00%--leaf\n\n"
      "    40.00%    30.00%  [.] render\n"
      "            |          \n"
      "            |--30.00%--main\n"
      "            |          render\n"
      "            |          \n"
      "             --10.00%--render\n"
      "                       leaf\n\n");
}

TEST_F(TextReportTest, DrawsFractalFlatAndFolded) {
  EXPECT_EQ(Chains({.drawing = Drawing::kFractal, .min_percent = 20}),
            "    70.00%  [.] leaf\n"
            "            |\n"
            "            ---leaf\n"
            "               |          \n"
            "               |--85.71%--parse\n"
            "               |          main\n"
            "                --14.29%--[...]\n\n");
  EXPECT_EQ(Chains({.drawing = Drawing::kFlat, .print_limit = 1}),
            "    70.00%  [.] leaf\n           60.00%\n                leaf\n                parse\n          "
            "      main\n\n");
  EXPECT_EQ(Chains({.drawing = Drawing::kFolded, .value = CallGraphStyle::Value::kCount}),
            "    70.00%  [.] leaf\n6 leaf;parse;main\n1 leaf;render;main\n");
}

TEST_F(TextReportTest, NestsAHierarchyThatKeepsChildren) {
  EXPECT_THAT(
      Plain(QueryOf({.sort = "comm,sym", .children = true}, {.hierarchy = true, .percent_limit = 70})),
      testing::EndsWith("#    Children      Self  Command / Symbol\n"
                        "# .....................  ................\n#\n"
                        "   100.00%   100.00%     demo\n"
                        "      100.00%     0.00%     [.] main\n"
                        "       70.00%    70.00%     [.] leaf\n\n"));
}

TEST_F(TextReportTest, SeparatesCutsAndLinesUpCells) {
  samples_.Add("a,b", 10, {.comm = "日本語"});
  samples_.store().EndInterval(1);
  const Query query = QueryOf({.sort = "comm,sym"}, {.max_rows = 1});
  EXPECT_THAT(Plain(query, {.field_separator = ","}),
              testing::EndsWith("# Overhead,Command,Symbol\n50.00%,日本語,[.] a.b\n\n"));
  EXPECT_EQ(Plain(query, {.quiet = true}), "    50.00%  日本語   [.] a,b\n");
  EXPECT_EQ(Plain(query, {.column_widths = {0, 3, 5}, .quiet = true}), "    50.00%  日   [.] a\n");
}

TEST_F(TextReportTest, ShowsChangesFromABaseline) {
  samples_.store().SetBaseline(std::make_shared<Profile>(samples_.store().Drain()));
  samples_.Add("main;new", 1000);
  samples_.store().EndInterval(1);
  const std::string text = Plain(QueryOf({.sort = "sym"}));
  EXPECT_THAT(text, testing::StartsWith("# Total cpu-clock: "));
  EXPECT_THAT(text, testing::ContainsRegex("100.00% +\\+1.00ms[/s]*\\* +new  \\[.\\] new\n"));
}

TEST_F(TextReportTest, ComesInPiecesUntilOneFails) {
  for (int i = 0; i < 3000; ++i) samples_.Add(fmt::format("main;function{}", i));
  samples_.store().EndInterval(1);
  const TextStyle style{.call_graph = {.min_percent = 0}};
  const std::string whole = TextReport(samples_, QueryOf({}), style);
  std::vector<std::string> pieces;
  const Status status = WriteTextReport(samples_, QueryOf({}), style, [&pieces](std::string_view piece) {
    pieces.emplace_back(piece);
    return pieces.size() < 2 ? OkStatus() : Failure("full");
  });
  EXPECT_EQ(MessageOf(status), "full");
  ASSERT_EQ(pieces.size(), 2U);
  EXPECT_TRUE(whole.starts_with(pieces[0] + pieces[1]));
  EXPECT_LT(pieces[0].size(), whole.size() / 4);
}

TEST(TextReportOfGroups, StandSideBySide) {
  MadeUpSamples samples({}, {{.name = "a", .group = 0}, {.name = "b", .group = 0}});
  samples.Add("f", 3);
  samples.Add("g");
  samples.Add("g", 1, {.event = 1});
  samples.store().EndInterval(1);
  EXPECT_THAT(
      TextReport(samples, QueryOf({.sort = "sym"}, {.group_sort_index = 1}), {}),
      testing::EndsWith("# Samples: 5  of events 'anon group { a, b }'\n# Event count (approx.): 5000\n"
                        "# a: Amount: 4000 in 1.00s\n# b: Amount: 1000 in 1.00s\n#\n"
                        "#         Overhead  Symbol\n# ................  ......\n#\n"
                        "    25.00% 100.00%  [.] g\n    75.00%   0.00%  [.] f\n\n"));
}

TEST_F(TextReportTest, SeparatedNamesAreNeitherFormulasNorOpenQuotes) {
  MadeUpSamples samples({});
  uint64_t count = 5;
  for (const char* name : {"=1+2", "\"x", " @a,b", "-", "plain"})
    samples.Add("f;g<1,=2>", count--, {.comm = name});
  samples.state.title = "pid 7 (a,=1,\"b)";
  samples.store().EndInterval(1);
  const std::string text = TextReport(samples, QueryOf({.fields = "sample,comm"}), {.field_separator = ","});
  EXPECT_THAT(text, testing::HasSubstr("# Profile of pid 7 (a,'=1,\"\"\"b)\"\n"));
  for (const char* row :
       {"\n5,'=1+2\n", "\n4,\"\"\"x\"\n", "\n3,' @a.b\n", "\n2,-\n", "\n1,plain\n", "g<1,'=2>\n"})
    EXPECT_THAT(text, testing::HasSubstr(row));
}

TEST_F(TextReportTest, ALongTableIsCutAndSaysHowToGetTheRest) {
  using testing::HasSubstr;
  const Query query = QueryOf({.sort = "sym", .children = true});
  EXPECT_EQ(TextReport(samples_, query, {.cuts_long_tables = true}), TextReport(samples_, query, {}));

  MadeUpSamples samples({});
  std::string callers = "start";
  for (int depth = 1; depth < 150; ++depth) callers += ";caller" + std::to_string(depth);
  samples.Add(callers + ";hot", 1000);
  for (int leaf = 0; leaf < 1000; ++leaf) samples.Add(callers + ";cold" + std::to_string(leaf));
  samples.store().EndInterval(1);
  const std::string text = TextReport(samples, query, {.cuts_long_tables = true});
  EXPECT_LT(std::count(text.begin(), text.end(), '\n'), 430);
  EXPECT_THAT(text, HasSubstr("    50.00%    50.00%  [.] hot\n"));
  EXPECT_THAT(text, HasSubstr("# Left out for length: 1050 lighter rows"));
  EXPECT_THAT(text, HasSubstr("-E 0 prints everything"));
  EXPECT_THAT(TextReport(samples, query, {}), HasSubstr("cold999"));
}

}  // namespace
}  // namespace ptop
