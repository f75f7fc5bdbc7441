#include "cli/output/view_plan.h"

#include <gmock/gmock.h>

namespace ptop {
namespace {

class ViewPlanTest : public testing::Test {
 protected:
  using Kind = ViewPlan::Kind;
  using Span = SourceTraits::Span;

  StatusOr<ViewPlan> Plan(Span span) const {
    ASSIGN_OR_RETURN(const std::vector<ViewPlan> plans, Plans(span));
    return plans.front();
  }
  StatusOr<std::vector<ViewPlan>> Plans(Span span) const {
    return PlanViews(settings_, {.span = span, .has_stacks = true}, surroundings_);
  }

  ViewSettings settings_;
  Surroundings surroundings_;
};

TEST_F(ViewPlanTest, OnlyEndlessTablesDecay) {
  EXPECT_EQ(Plan(Span::kEndless)->kind, Kind::kEachRefresh);
  EXPECT_EQ(Plan(Span::kEndless)->view.query.window, Window::kDecayed);
  EXPECT_FALSE(Plan(Span::kEndless)->view.query.inline_frames);
  settings_.zero = true;
  EXPECT_EQ(Plan(Span::kEndless)->view.query.window, Window::kLastInterval);
  EXPECT_EQ(Plan(Span::kUntilExit)->view.query.window, Window::kSinceStart);
  EXPECT_TRUE(Plan(Span::kUntilExit)->view.query.inline_frames);
  settings_.output_paths = {"Profile.PB.GZ"};
  EXPECT_EQ(Plan(Span::kEndless)->format, OutputFormat::kPprof);
  EXPECT_EQ(Plan(Span::kEndless)->kind, Kind::kOneReport);
  settings_.format = OutputFormat::kJson;
  EXPECT_EQ(Plan(Span::kEndless)->kind, Kind::kEachRefresh);
  settings_.view.duration_seconds = 1;
  EXPECT_EQ(Plan(Span::kEndless)->kind, Kind::kOneReport);
}

TEST_F(ViewPlanTest, KeepsStacksOnlyForOutputThatShowsThem) {
  EXPECT_TRUE(Plan(Span::kComplete)->store.keep_stacks);
  EXPECT_FALSE(Plan(Span::kComplete)->store.count_instructions);
  settings_.call_graph.drawing = CallGraphStyle::Drawing::kNone;
  settings_.inline_frames = false;
  EXPECT_FALSE(Plan(Span::kComplete)->store.keep_stacks);
  EXPECT_FALSE(Plan(Span::kComplete)->needs.call_sites);
  EXPECT_TRUE(Plan(Span::kComplete)->needs.stacks);
  settings_.children = false;
  EXPECT_FALSE(Plan(Span::kComplete)->needs.stacks);
  settings_.format = OutputFormat::kFolded;
  EXPECT_TRUE(Plan(Span::kComplete)->store.keep_stacks);
  EXPECT_TRUE(Plan(Span::kComplete)->needs.stacks);
}

TEST_F(ViewPlanTest, AFlatTableReadsOnlyTheNamesThatItShows) {
  settings_.call_graph.drawing = CallGraphStyle::Drawing::kNone;
  settings_.children = false;
  EXPECT_TRUE(Plan(Span::kComplete)->needs.functions);
  EXPECT_FALSE(Plan(Span::kComplete)->needs.call_sites);
  settings_.view.columns.sort = "comm,dso";
  EXPECT_FALSE(Plan(Span::kComplete)->needs.functions);
  settings_.view.query.filter.symbols = {"spin"};
  EXPECT_TRUE(Plan(Span::kComplete)->needs.functions);
}

TEST_F(ViewPlanTest, AnAnnotationNeedsNoStacks) {
  settings_.annotated_symbol = "spin";
  const ViewPlan plan = Plan(Span::kComplete).value();
  EXPECT_TRUE(plan.store.count_instructions);
  EXPECT_FALSE(plan.needs.stacks);
  EXPECT_FALSE(plan.needs.call_sites);
}

TEST_F(ViewPlanTest, UsesATerminalOnlyWhenNothingSaysOtherwise) {
  surroundings_ = {.terminal_height = 30, .has_keyboard = true, .capable_terminal = true};
  EXPECT_EQ(Plan(Span::kEndless)->kind, Kind::kTerminalView);
  surroundings_.has_keyboard = false;
  EXPECT_EQ(Plan(Span::kEndless)->fit_height, 30U);
  EXPECT_TRUE(Plan(Span::kEndless)->text.color);
  settings_.output_paths = {"table.txt"};
  EXPECT_FALSE(Plan(Span::kEndless)->text.color);
  EXPECT_FALSE(Plan(Span::kEndless)->fit_height);
  settings_.output_paths = {"perf.data"};
  EXPECT_TRUE(IsUsageError(Plan(Span::kEndless).status()));
  settings_.output_paths = {"-"};
  settings_.format = OutputFormat::kPprof;
  EXPECT_TRUE(IsUsageError(Plan(Span::kEndless).status()));
}

TEST_F(ViewPlanTest, ConfiguredSortKeysAreOnlyTheDefault) {
  settings_.default_sort = "dso";
  settings_.view.columns.sort = "+comm";
  EXPECT_EQ(Plan(Span::kComplete)->view.columns.sort, "dso,comm");
  settings_.view.columns.sort = "sym";
  EXPECT_EQ(Plan(Span::kComplete)->view.columns.sort, "sym");
}

TEST_F(ViewPlanTest, ACommandsViewCountsFromItsStart) {
  surroundings_ = {.terminal_height = 30, .has_keyboard = true, .capable_terminal = true};
  EXPECT_EQ(Plan(Span::kUntilExit)->kind, Kind::kTerminalView);
  EXPECT_EQ(Plan(Span::kUntilExit)->view.query.window, Window::kSinceStart);
  EXPECT_EQ(Plan(Span::kEndless)->view.query.window, Window::kDecayed);
  settings_.half_life_seconds = 3;
  EXPECT_EQ(Plan(Span::kUntilExit)->view.query.window, Window::kDecayed);
}

TEST_F(ViewPlanTest, SeveralOutputsCollectWhatAnyOfThemNeeds) {
  settings_.children = false;
  settings_.format = OutputFormat::kJson;
  settings_.output_paths = {"-", "cpu.html", "/dev/stdout"};
  const std::vector<ViewPlan> plans = Plans(Span::kEndless).value();
  ASSERT_EQ(plans.size(), 2U);
  EXPECT_EQ(std::pair(plans[0].format, plans[0].kind), std::pair(OutputFormat::kJson, Kind::kEachRefresh));
  EXPECT_EQ(std::pair(plans[1].format, plans[1].kind), std::pair(OutputFormat::kHtml, Kind::kOneReport));
  EXPECT_TRUE(plans[0].needs.stacks);
  EXPECT_TRUE(plans[0].store.keep_stacks);
}

TEST_F(ViewPlanTest, OnlyTextOfNoStatedSizeIsCut) {
  const auto cuts_with = [this](const auto& change) {
    settings_ = {};
    change();
    return Plan(Span::kComplete)->text.cuts_long_tables;
  };
  EXPECT_TRUE(cuts_with([] {}));
  EXPECT_FALSE(cuts_with([this] { settings_.max_rows = 0; }));
  EXPECT_FALSE(cuts_with([this] { settings_.has_percent_limit = true; }));
  EXPECT_FALSE(cuts_with([this] { settings_.call_graph.style.min_percent = 0.1; }));
  EXPECT_FALSE(cuts_with([this] { settings_.text.quiet = true; }));
  EXPECT_FALSE(cuts_with([this] { settings_.text.field_separator = ","; }));
  EXPECT_FALSE(cuts_with([this] { settings_.view.columns.sort = "time"; }));
}

}  // namespace
}  // namespace ptop
