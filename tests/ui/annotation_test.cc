#include <gmock/gmock.h>

#include "hists/names/code_inspector.h"
#include "ui/annotate/listing.h"

namespace ptop {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

// A loop whose line 2 has instructions on both sides of line 3's.
class LoopInspector : public CodeInspector {
 public:
  std::vector<SourceFrame> FramesAt(ElfAddress address) override {
    return {{"loop", "/src/loop.c", address.value == 0x102 ? 3U : 2U}};
  }
  StatusOr<std::vector<Instruction>> Disassemble(ElfAddress, uint64_t, const DisassemblyOptions&) override {
    using enum Instruction::Flow;
    return std::vector<Instruction>{
        {{0x100}, "aa", "inc", "%eax"},
        {{0x102}, "bb", "call", "0x200", kCall, {{0x200}}, "_ZN4shop3addEi", {0x200}, 8},
        {{0x104}, "cc", "jne", "0x100", kJump, {{0x100}}}};
  }
  StatusOr<std::vector<std::string>> ReadSource(const std::string& /*file*/) override { return source; }

  StatusOr<std::vector<std::string>> source =
      std::vector<std::string>{"", "while (n++)\r", "\tadd(\033[2J);"};
};

std::string LoopListing(const std::shared_ptr<CodeInspector>& inspector, const ListingStyle& style = {}) {
  Annotation annotation = Annotation::Read({.full_name = "loop",
                                            .module = {.name = "shop", .inspector = inspector},
                                            .function = {.start = {0x100}, .size = 6}},
                                           {});
  annotation.SetHits(std::vector<InstructionHits>{{{0x100}, 1, 10}, {{0x102}, 3, 30}, {{0x104}, 6, 60}});
  return Listing(annotation, style).Text();
}

TEST(AnnotationTest, ASourceLineHasTheHeatOfAllItsInstructions) {
  const auto inspector = std::make_shared<LoopInspector>();
  EXPECT_THAT(LoopListing(inspector), ContainsRegex("loop  in shop, 10 samples.*\n"
                                                    " \\(70.00%\\) +L2  while \\(n\\+\\+\\)\n"
                                                    "  10.00% [^\n]*┌→ +0: +inc +%eax\n"
                                                    " \\(30.00%\\) +│ +L3  add\\(\\\\x1b\\[2J\\);\n"
                                                    "  30.00% [^\n]*2  → call +shop::add\n"
                                                    " \\(70.00%\\)[^\n]*L2[^\n]*\n"
                                                    "  60.00% [^\n]*└─ +4  ↑ jne +0\n$"));
  EXPECT_THAT(LoopListing(inspector, {.content = ListingStyle::Content::kSource}),
              ContainsRegex("Source\n  70.00% [^\n]*L2[^\n]*\n  30.00% [^\n]*L3[^\n]*\n$"));
}

TEST(AnnotationTest, SaysWhySourceOrCodeIsMissingAndKeepsTheHeat) {
  const auto inspector = std::make_shared<LoopInspector>();
  inspector->source = std::vector<std::string>{""};
  EXPECT_THAT(LoopListing(inspector), HasSubstr("No source: /src/loop.c has no line 2"));
  inspector->source = Failure("it is gone");
  EXPECT_THAT(LoopListing(inspector), ContainsRegex("No source: it is gone.*\\(30.00%\\)[^\n]*loop.c:3"));
  EXPECT_THAT(LoopListing(nullptr), ContainsRegex("No code: .*60.00% [^\n]*4\n"));
}

TEST(JumpArrowsTest, ShortJumpsTakeTheInnerLanes) {
  const JumpArrows arrows({{0, 4}, {3, 1}});
  Lines lines;
  for (int line = 0; line < 5; ++line) lines.push_back(arrows.Gutter(line, nullptr));
  EXPECT_EQ(TextOf(lines), " ┌──\n │┌→\n ││\n │└─\n └─→\n");
}

TEST(AnnotationTest, SourcePathsMove) {
  EXPECT_EQ(RelocatedSourcePath("/build/x/src/a.c", {}), "/build/x/src/a.c");
  EXPECT_EQ(RelocatedSourcePath("/build/x/src/a.c", {.prefix_strip = 2, .prefix = "/home"}), "/home/src/a.c");
  EXPECT_EQ(RelocatedSourcePath("/build/a.c", {.prefix_strip = 9, .prefix = "/home"}), "/home/a.c");
}

}  // namespace
}  // namespace ptop
