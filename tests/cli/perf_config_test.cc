#include "cli/options/perf_config.h"

#include <gmock/gmock.h>

#include "tests/support/paths.h"

namespace ptop {
namespace {

StatusOr<ViewSettings> Configured(const std::string& text, Dialect dialect = Dialect::kReport) {
  const TempDir folder;
  ViewSettings settings{.dialect = dialect};
  ResolveOptions resolve;
  RETURN_IF_ERROR(ReadPerfConfigFile(folder.Write("config", text), settings, resolve));
  return settings;
}

TEST(PerfConfig, SetsEachCommandsOwnKeys) {
  const std::string text =
      "[top]\n\tchildren = false\n\tcall-graph = fp\n"
      "[report]\n\tsort_order = dso,sym\n\tpercent-limit = 2\n\tqueue-size = 9\n"
      "[call-graph]\n\tprint-type = flat\n\torder = callee\n\tthreshold = 3\n\tdump-size = 16384\n"
      "[man \"konq\"]\n\tcmd = unknown keys are fine\n";
  const ViewSettings top = Configured(text, Dialect::kTop).value();
  EXPECT_FALSE(top.children);
  EXPECT_EQ(top.call_graph.collection, StackCollection::kFramePointer);
  EXPECT_EQ(top.call_graph.dump_bytes, 16384U);
  EXPECT_EQ(top.view.query.percent_limit, 0);
  const ViewSettings report = Configured(text).value();
  EXPECT_TRUE(report.children);
  EXPECT_EQ(report.default_sort, "dso,sym");
  EXPECT_EQ(report.view.query.percent_limit, 2);
  EXPECT_EQ(report.call_graph.drawing, CallGraphStyle::Drawing::kFlat);
  EXPECT_EQ(report.call_graph.direction, CallGraphStyle::Direction::kCalleeFirst);
  EXPECT_EQ(report.call_graph.style.min_percent, 3);
  EXPECT_EQ(Configured("[report]\npercent-limit = 20")->call_graph.style.min_percent, 20);
}

TEST(PerfConfig, WhatOnlyPerfCanDoIsNoError) {
  const StatusOr<ViewSettings> top =
      Configured("[call-graph]\nrecord-mode = lbr\nsort-key = branch\n", Dialect::kTop);
  ASSERT_TRUE(top.ok()) << top.status();
  EXPECT_EQ(top->call_graph.collection, StackCollection::kUnwind);
}

TEST(PerfConfig, ReadsColours) {
  const ColorScheme colors =
      Configured("[colors]\ntop = Red, default\nselected = white,color200\nmedium = blue\n")->view.colors;
  const auto numbers = [](const std::optional<ColorPair>& pair) {
    return std::pair<int, int>(pair.value().foreground, pair->background);
  };
  EXPECT_EQ(numbers(colors.top), std::pair(1, -1));
  EXPECT_EQ(numbers(colors.selected), std::pair(15, 200));
  EXPECT_EQ(numbers(colors.medium), std::pair(4, -1));
  EXPECT_FALSE(colors.normal);
  EXPECT_THAT(MessageOf(Configured("[colors]\ntop = pink\n").status()),
              testing::HasSubstr(":2: colors.top: 'pink' is not one of"));
}

TEST(PerfConfig, WorksHoweverItWasSaved) {
  for (const std::string& text : std::vector<std::string>{
           "[report]\r\nchildren = false\r\n", "[report]\rchildren=false\r",
           "\xef\xbb\xbf[report]\nchildren=no", "\n\n [ Report ] ; why\n\n  Children = OFF  # because\n",
           "[report] children = \"false\"\n", "report.children = 0\n",
           "[report]\n\u00a0children\u00a0=\u00a0no\n", "[report]\ngroup\n\tchildren = false\n",
           "#" + std::string(900, 'x') + "\n[report]\nchildren = false\n"}) {
    const StatusOr<ViewSettings> settings = Configured(text);
    ASSERT_TRUE(settings.ok()) << settings.status();
    EXPECT_FALSE(settings->children) << text;
  }
}

TEST(PerfConfig, NamesTheFileAndLineOfAFault) {
  const auto error = [](const std::string& text) { return MessageOf(Configured(text).status()); };
  using testing::EndsWith;
  using testing::HasSubstr;
  EXPECT_THAT(error("[report]\r\n\r\nchildren = maybe\r\n"),
              EndsWith("/config:3: report.children: 'maybe' is neither true nor false"));
  EXPECT_THAT(error("[report]\nchildren false\n"), EndsWith(":2: expected [section] or name = value"));
  EXPECT_THAT(error("\n[report\n"), HasSubstr(":2: expected"));
  EXPECT_THAT(error("[report]\nsort_order = nonsense\n"), HasSubstr(":2: report.sort_order: "));
  EXPECT_THAT(error(std::string("[\0r\0", 4)), HasSubstr(":1: this is not UTF-8"));
  EXPECT_THAT(error("a = " + std::string(20000, 'x')), HasSubstr(":1: the line is longer"));
}

}  // namespace
}  // namespace ptop
