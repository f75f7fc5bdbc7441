#include <gmock/gmock.h>

#include "hists/names/code_inspector.h"
#include "tests/support/made_up_samples.h"

namespace ptop {
namespace {

// `NAME:SAMPLES(CHILD CHILD)`.
std::string OutlineOf(const CallTree& tree, uint32_t top = 0) {
  std::string text;
  for (const uint32_t child : tree.nodes[top].children) {
    const CallTree::Node& node = tree.nodes[child];
    text += fmt::format("{}{}:{}", text.empty() ? "" : " ", tree.Label(node), node.samples);
    if (!node.children.empty()) text += "(" + OutlineOf(tree, child) + ")";
  }
  return text;
}

class Trees : public testing::Test {
 protected:
  Trees() {
    samples_.Add("main;walk;walk;leaf", 4);
    samples_.Add("main;other;walk", 2);
    samples_.Add("main;leaf");
    const Table table = samples_.Ask();
    for (const Row& row : table.rows) {
      if (CellsOf(table, row) == "walk")
        walk_ = {.row = row.id, .function = table.ValueOf(row, query_.keys[0])};
    }
  }

  std::string Outline(TreeRequest::Shape shape) {
    walk_.shape = shape;
    return OutlineOf(samples_.store().Tree(0, query_, walk_));
  }

  Query query_ = QueryOf({.sort = "sym", .children = true});
  MadeUpSamples samples_{{.query = query_}};
  TreeRequest walk_;
};

TEST_F(Trees, TheWholeTreeLeavesOutLightBranches) {
  walk_.style.min_percent = 20;
  EXPECT_EQ(Outline(TreeRequest::Shape::kWhole), "main:7(walk:4(walk:4(leaf:4)) other:2(walk:2))");
  walk_.style.direction = CallGraphStyle::Direction::kCalleeFirst;
  walk_.style.min_percent = 60;
  EXPECT_EQ(Outline(TreeRequest::Shape::kWhole), "leaf:5");
}

TEST_F(Trees, ARowShowsWhatItCallsAndHowItsSelfWasReached) {
  EXPECT_EQ(Outline(TreeRequest::Shape::kUnderRow), "walk:4(walk:4(leaf:4)) main:2(other:2(walk:2))");
  query_.children = false;
  EXPECT_EQ(Outline(TreeRequest::Shape::kUnderRow), "main:2(other:2(walk:2))");
}

TEST_F(Trees, CallersAndCalleesCountRecursionOnce) {
  EXPECT_EQ(Outline(TreeRequest::Shape::kCallers), "walk:6(walk:4(main:4) other:2(main:2))");
  EXPECT_EQ(Outline(TreeRequest::Shape::kCallees), "walk:6(walk:4(leaf:4))");
}

// Every address is in `helper`, inlined, at the line of its own number.
class InliningInspector : public CodeInspector {
 public:
  std::vector<SourceFrame> FramesAt(ElfAddress address) override {
    ++questions;
    return {{"helper", "/src/helper.h", static_cast<uint32_t>(address.value)}, {"outer", "/src/main.c", 9}};
  }
  StatusOr<std::vector<Instruction>> Disassemble(ElfAddress /*start*/, uint64_t /*size*/,
                                                 const DisassemblyOptions& /*options*/) override {
    return Failure("no code");
  }
  StatusOr<std::vector<std::string>> ReadSource(const std::string& /*file*/) override {
    return Failure("no source");
  }

  int questions = 0;
};

void AddSampleAt(MadeUpSamples& samples, const std::shared_ptr<CodeInspector>& inspector, uint64_t address) {
  Names& names = samples.store().names();
  const Function outer{.module = names.Intern(Module{.name = "app", .inspector = inspector}),
                       .symbol = names.Intern("outer")};
  samples.Add(std::vector{names.Intern(Frame{names.Intern(outer), {address}}), samples.FrameOf("main")}, 1,
              {});
}

TEST(Inlining, AddsRowsWithOneQuestionForEachAddressAndNoStore) {
  const auto inspector = std::make_shared<InliningInspector>();
  MadeUpSamples samples(
      {.query = QueryOf({.sort = "sym", .children = true}, {.inline_frames = true}), .keep_stacks = false});
  for (const uint64_t address : {1, 2, 1}) {
    AddSampleAt(samples, inspector, address);
    samples.Ask();
  }
  const Table table = samples.Ask();
  EXPECT_THAT(RowOrder(table), testing::ElementsAre("main", "outer", "helper (inlined)"));
  EXPECT_EQ(RowShares(table, Measure::kSamples),
            (SharesByRow{{"main", 0}, {"outer", 3}, {"helper (inlined)", 0}}));
  EXPECT_EQ(RowShares(table, Measure::kChildren)["helper (inlined)"], 100);
  EXPECT_EQ(inspector->questions, 2);
}

TEST(Inlining, LinesAreLookedUpOnlyWhenAskedForAndOutliveTheirFile) {
  auto inspector = std::make_shared<InliningInspector>();
  MadeUpSamples samples({.query = QueryOf({.sort = "sym"}, {.inline_frames = true})});
  for (const uint64_t address : {1, 2, 1}) AddSampleAt(samples, inspector, address);
  samples.Ask();
  EXPECT_EQ(inspector->questions, 0);
  EXPECT_THAT(RowOrder(samples.Ask(QueryOf({.sort = "sym,srcline"}))),
              testing::ElementsAre("outer helper.h:1", "outer helper.h:2"));
  inspector.reset();
  samples.store().Compact();
  EXPECT_EQ(OutlineOf(samples.store().Tree(0, {.inline_frames = true}, {})),
            "main:3(outer:3(helper (inlined):3))");

  MadeUpSamples reopened({});
  reopened.store().Add(samples.store().Export({.inline_frames = true}));
  EXPECT_THAT(RowOrder(reopened.Ask(QueryOf({.sort = "srcfile"}, {.inline_frames = true}))),
              testing::ElementsAre("helper.h"));
  EXPECT_EQ(OutlineOf(reopened.store().Tree(0, {}, {})), "main:3(outer:3)");
}

TEST(Inlining, AModuleThatIsOpenedAgainGetsItsNewInspector) {
  Names names;
  const ModuleId module =
      names.Intern(Module{.name = "app", .inspector = std::make_shared<InliningInspector>()});
  const auto inspector = std::make_shared<InliningInspector>();
  EXPECT_EQ(names.Intern(Module{.name = "app", .inspector = inspector}), module);
  EXPECT_EQ(names[module].inspector.lock(), inspector);
}

}  // namespace
}  // namespace ptop
