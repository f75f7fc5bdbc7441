// Walks made-up code, with no binary, process or store.
#include "collector/unwind/stack_walk.h"

#include <gmock/gmock.h>

#include "arch/x86.h"

namespace ptop {
namespace {

constexpr uint64_t kStackStart = 0x7000;
// Each function takes 0x100 bytes from here on, and its frame id is its number.
constexpr uint64_t kCodeStart = 0x1000;
enum MadeUpFunction : uint8_t {
  kRootFunction,
  kOrdinaryFunction,
  kFunctionWithoutRule,
  kRealignedFunction,
  kFunctionCount
};
constexpr uint64_t Inside(MadeUpFunction function) { return kCodeStart + 0x100 * function + 8; }

constexpr uint8_t kRbx = 3;

class MadeUpCode final : public WalkedCode {
 public:
  const Site* SiteAt(uint64_t address) override {
    const uint64_t function = (address - kCodeStart) / 0x100;
    if (function >= kFunctionCount) return nullptr;
    if (const Site* const known = sites_.view().Find(address)) return known;
    Site site{.frame = static_cast<FrameId>(function)};
    if (function != kFunctionWithoutRule) {
      site.rule = function == kRootFunction        ? &root_
                  : function == kRealignedFunction ? &realigned_
                                                   : &ordinary_;
      site.compact = CompactRule::Of(kX86_64Architecture, *site.rule);
    }
    return &sites_.Insert(address, site);
  }
  KnownSites known_sites() const override { return {kCodeStart, 0x100 * kFunctionCount, 0, sites_.view()}; }
  std::optional<CallShape> CallBefore(uint64_t /*return_address*/) override { return std::nullopt; }
  uint64_t FunctionStart(uint64_t address) override { return address; }
  LibunwindOutcome StepByLibunwind(uint64_t /*address*/, const StackDump& /*dump*/,
                                   Registers& /*registers*/) override {
    return LibunwindOutcome::kUnusable;
  }
  uint64_t CodeAddressMask() const override { return UINT64_MAX; }

 private:
  const uint8_t pc_ = kX86_64Architecture.program_counter;
  const FrameRule root_{.return_address = pc_, .registers = {{.number = pc_}}};
  const FrameRule ordinary_{
      .cfa_register = kX86_64Architecture.stack_pointer,
      .cfa_offset = 8,
      .return_address = pc_,
      .registers = {{.number = pc_, .kind = RegisterRule::Kind::kAtCfaOffset, .offset = -8}}};
  const FrameRule realigned_{
      .cfa_register = kRbx, .cfa_offset = 8, .return_address = pc_, .registers = ordinary_.registers};
  SiteTable sites_;
};

// How many frames a walk from an ordinary function gives, and why it stopped.
std::pair<size_t, CutReason> WalkOver(const std::vector<uint64_t>& stack) {
  UserState state{.architecture = kX86_64Architecture,
                  .dump = {.start = kStackStart, .bytes = std::as_bytes(std::span(stack))}};
  FrameCursor{.pc = Inside(kOrdinaryFunction), .sp = kStackStart}.StoreIn(kX86_64Architecture,
                                                                          state.registers);
  state.registers.Set(kRbx, kStackStart + 0x8000);
  MadeUpCode code;
  std::vector<FrameId> frames;
  std::vector<const FrameRule*> scratch;
  const CutReason cut = StackWalk(code, state, UnwinderChoice::kRuleCache, frames, scratch).Run();
  return {frames.size(), cut};
}

TEST(StackWalk, SaysWhyEachStackIsCut) {
  using testing::Pair;
  const uint64_t ordinary = Inside(kOrdinaryFunction);
  EXPECT_THAT(WalkOver({ordinary, ordinary, Inside(kRootFunction)}), Pair(4, CutReason::kNotCut));
  EXPECT_THAT(WalkOver({ordinary, ordinary}), Pair(3, CutReason::kDumpEnded));
  EXPECT_THAT(WalkOver({Inside(kFunctionWithoutRule), 0, 0}), Pair(2, CutReason::kNoUnwindData));
  // A numeric kernel keeps its old stack pointer in a register, above a large buffer.
  EXPECT_THAT(WalkOver(std::vector(512, Inside(kRealignedFunction))), Pair(2, CutReason::kDumpEnded));
  EXPECT_THAT(WalkOver({ordinary, 0x99}), Pair(2, CutReason::kNotCode));
}

}  // namespace
}  // namespace ptop
