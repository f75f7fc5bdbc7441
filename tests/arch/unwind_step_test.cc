#include "arch/unwind_step.h"

#include <dwarf.h>
#include <gmock/gmock.h>

#include <random>
#include <vector>

#include "arch/arm.h"
#include "arch/code_shapes.h"
#include "arch/dwarf_expression.h"
#include "arch/x86.h"

namespace ptop {
namespace {

using Saved = RegisterRule::Kind;
using std::string_view_literals::operator""sv;

constexpr uint64_t kSp = 0x7000;
constexpr uint8_t kRbx = 3, kRbp = 6, kRsp = 7, kRip = 16;

StackDump DumpOf(const std::vector<uint64_t>& words) {
  return {.start = kSp, .bytes = std::as_bytes(std::span(words))};
}

Registers RegistersAt(const Architecture& architecture, FrameCursor cursor) {
  Registers registers;
  cursor.StoreIn(architecture, registers);
  return registers;
}

FrameRule X86Rule(uint8_t base, int64_t cfa_offset, std::vector<RegisterRule> saved = {}) {
  saved.push_back({.number = kRip, .kind = Saved::kAtCfaOffset, .offset = -8});
  return {.cfa_register = base, .cfa_offset = cfa_offset, .return_address = kRip, .registers = saved};
}

TEST(Registers, FollowPerfsOrderAndMask) {
  const std::vector<uint64_t> values = {11, 22, 33};
  const Registers registers = Registers::FromPerf(kX86_64Architecture, 0b110000010, values);
  EXPECT_EQ(registers.Get(kRbx), 11U);
  EXPECT_EQ(registers.Get(kRsp), 22U);
  EXPECT_EQ(registers.Get(kRip), 33U);
  EXPECT_EQ(registers.Get(kRbp), std::nullopt);
}

TEST(UnwindStep, CompactAndGeneralStepsAgree) {
  std::mt19937_64 random(7);
  int steps = 0;
  for (int round = 0; round < 5000; ++round) {
    std::vector<uint64_t> words(16);
    for (uint64_t& word : words) word = random();
    std::vector<RegisterRule> saved;
    if (random() % 2 == 0)
      saved.push_back({kRbp, Saved::kAtCfaOffset, -8 * static_cast<int64_t>(2 + random() % 4)});
    const FrameRule rule = X86Rule(random() % 2 == 0 ? kRsp : kRbp, 8 * (1 + random() % 20), saved);
    FrameCursor cursor{.pc = 1, .sp = kSp, .fp = kSp + 8 * (random() % 8)};
    Registers registers = RegistersAt(kX86_64Architecture, cursor);

    const bool stepped = CompactStep(CompactRule::Of(kX86_64Architecture, rule), DumpOf(words), cursor);
    ASSERT_EQ(stepped, GeneralStep(kX86_64Architecture, rule, DumpOf(words), registers));
    const FrameCursor general = FrameCursor::Of(kX86_64Architecture, registers);
    ASSERT_EQ(std::tie(cursor.pc, cursor.sp, cursor.fp), std::tie(general.pc, general.sp, general.fp));
    steps += stepped;
  }
  EXPECT_GT(steps, 2000);
}

TEST(UnwindStep, AnEpilogueKeepsThePoppedFramePointer) {
  const std::vector<uint64_t> words = {0x1234};
  FrameCursor cursor{.sp = kSp, .fp = 0x7100};
  const FrameRule rule = X86Rule(kRsp, 8, {{kRbp, Saved::kAtCfaOffset, -16}});
  ASSERT_TRUE(CompactStep(CompactRule::Of(kX86_64Architecture, rule), DumpOf(words), cursor));
  EXPECT_EQ(cursor.pc, 0x1234U);
  EXPECT_EQ(cursor.fp, 0x7100U);
}

TEST(UnwindStep, AnUndefinedReturnAddressIsTheRoot) {
  const FrameRule rule{.return_address = kRip, .registers = {{.number = kRip}}};
  EXPECT_EQ(CompactRule::Of(kX86_64Architecture, rule).kind, CompactRule::Kind::kRoot);
}

TEST(UnwindStep, TheLinkRegisterServesOnlyTheLeaf) {
  Registers registers = RegistersAt(kAarch64Architecture, {.pc = 0x100, .sp = kSp});
  registers.Set(30, 0x200);
  const FrameRule rule = FramelessRule(kAarch64Architecture, LeafShape::kFrameless);
  ASSERT_TRUE(GeneralStep(kAarch64Architecture, rule, {}, registers));
  EXPECT_EQ(registers.Get(32), 0x200U);
  EXPECT_FALSE(GeneralStep(kAarch64Architecture, rule, {}, registers));
}

TEST(UnwindStep, AFramePointerMustPointUpTheStack) {
  const std::vector<uint64_t> words = {0, 0x7040, 0x999};
  for (const uint64_t wrong : {uint64_t{0}, kSp - 16, kSp + 3, kSp + 16}) {
    FrameCursor cursor{.sp = kSp, .fp = wrong};
    EXPECT_FALSE(FramePointerStep(kX86_64Architecture, DumpOf(words), cursor)) << wrong;
  }
  FrameCursor cursor{.sp = kSp, .fp = kSp + 8};
  EXPECT_FALSE(FramePointerStep(kArmArchitecture, DumpOf(words), cursor));
  ASSERT_TRUE(FramePointerStep(kX86_64Architecture, DumpOf(words), cursor));
  EXPECT_EQ(std::tie(cursor.pc, cursor.sp, cursor.fp), std::tuple(0x999, kSp + 24, 0x7040));
}

TEST(DwarfExpression, FindsAPltStubsFrame) {
  const std::vector<DwarfOperation> plt = {{DW_OP_breg7, 8}, {DW_OP_breg16}, {DW_OP_lit15},
                                           {DW_OP_and},      {DW_OP_lit11},  {DW_OP_ge},
                                           {DW_OP_lit3},     {DW_OP_shl},    {DW_OP_plus}};
  EXPECT_EQ(EvaluateExpression(plt, RegistersAt(kX86_64Architecture, {.pc = 0x1030, .sp = kSp}), {}, {}),
            kSp + 8);
  EXPECT_EQ(EvaluateExpression(plt, RegistersAt(kX86_64Architecture, {.pc = 0x103b, .sp = kSp}), {}, {}),
            kSp + 16);
}

TEST(DwarfExpression, GivesUpOnLoopsAndMissingOperands) {
  const std::vector<DwarfOperation> loop = {{DW_OP_skip, static_cast<uint64_t>(-3)}};
  EXPECT_EQ(EvaluateExpression(loop, {}, {}, 1), std::nullopt);
  const std::vector<DwarfOperation> sum = {{DW_OP_plus}};
  EXPECT_EQ(EvaluateExpression(sum, {}, {}, 1), std::nullopt);
  const std::vector<DwarfOperation> load = {{DW_OP_deref}};
  EXPECT_EQ(EvaluateExpression(load, {}, {}, 1), std::nullopt);
}

TEST(CodeShapes, RecognisesCalls) {
  EXPECT_EQ(CallEnding(Arch::kX86_64, "\x90\xe8\xf0\xff\xff\xff"sv).target, -16);
  EXPECT_TRUE(CallEnding(Arch::kX86_64, "\x90\xff\xd7"sv).is_call);
  EXPECT_TRUE(CallEnding(Arch::kX86_64, "\xff\x54\x24\x08"sv).is_call);
  EXPECT_TRUE(CallEnding(Arch::kX86_64, "\xff\x15\x00\x01\x00\x00"sv).is_call);
  EXPECT_FALSE(CallEnding(Arch::kX86_64, "\x90\xff\xe7"sv).is_call);
  EXPECT_EQ(CallEnding(Arch::kAarch64, "\xfe\xff\xff\x97"sv).target, -12);
  EXPECT_TRUE(CallEnding(Arch::kAarch64, "\x20\x00\x3f\xd6"sv).is_call);
  EXPECT_FALSE(CallEnding(Arch::kAarch64, "\xc0\x03\x5f\xd6"sv).is_call);
}

TEST(CodeShapes, FollowsAPrologue) {
  EXPECT_EQ(LeafShapeOf(Arch::kX86_64, "\xf3\x0f\x1e\xfa"sv, "\x55"), LeafShape::kFrameless);
  EXPECT_EQ(LeafShapeOf(Arch::kX86_64, "\x55", "\x48"), LeafShape::kFramePushed);
  EXPECT_EQ(LeafShapeOf(Arch::kX86_64, "\x55\x48\x89\xe5", "\x90"), LeafShape::kFramed);
  EXPECT_EQ(LeafShapeOf(Arch::kX86_64, "\x55\x48\x89\xe5\x5d", "\xc3"), LeafShape::kFrameless);
  EXPECT_EQ(LeafShapeOf(Arch::kX86_64, "\x90", "\x90"), LeafShape::kMaybeFrameless);
}

}  // namespace
}  // namespace ptop
