// Walks made-up stacks of which, as with /proc, only the stack pointer and the program counter are known.
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "collector/unwind/stack_walk.h"

namespace ptop {
namespace {

using testing::ElementsAre;

constexpr uint64_t kBlockedSp = 0x7000;
// Each function takes 0x100 bytes, and its frame id is its number.
enum BlockedFunction : uint8_t { kLostFrame, kBlockedRoot, kBlockedLeaf, kFramedFunction, kBlockedFunctions };
// Return addresses after a direct call to kFramedFunction, and after a call through a pointer.
constexpr uint64_t AfterDirectCall(BlockedFunction function) { return 0x100 * function + 0x20; }
constexpr uint64_t AfterIndirectCall(BlockedFunction function) { return 0x100 * function + 0x30; }
constexpr int kCutFrame = -1;

class BlockedCode final : public WalkedCode {
 public:
  explicit BlockedCode(Arch arch) : architecture_(ArchitectureOf(arch)) {
    using Kind = RegisterRule::Kind;
    const bool is_arm = arch == Arch::kAarch64;
    const uint8_t link = is_arm ? architecture_.link_register : architecture_.program_counter;
    const uint8_t sp = architecture_.stack_pointer, fp = architecture_.frame_pointer;
    rules_[kBlockedRoot] = {.return_address = link, .registers = {{.number = link}}};
    rules_[kBlockedLeaf] = FramelessRule(architecture_, LeafShape::kFrameless);
    rules_[kFramedFunction] = {.cfa_register = is_arm ? sp : fp,
                               .cfa_offset = 16,
                               .return_address = link,
                               .registers = {{link, Kind::kAtCfaOffset, -8}, {fp, Kind::kAtCfaOffset, -16}}};
  }

  std::vector<int> Walk(const std::vector<uint64_t>& stack) {
    UserState state{.architecture = architecture_,
                    .dump = {.start = kBlockedSp, .bytes = std::as_bytes(std::span(stack))},
                    .lacks_frame_pointer = true};
    state.registers.Set(architecture_.stack_pointer, kBlockedSp);
    state.registers.Set(architecture_.program_counter, 0x100 * kBlockedLeaf + 8);
    std::vector<FrameId> frames;
    std::vector<const FrameRule*> scratch;
    const CutReason cut = StackWalk(*this, state, UnwinderChoice::kRuleCache, frames, scratch).Run();
    std::vector<int> functions;
    for (const FrameId frame : frames) functions.push_back(static_cast<int>(frame));
    if (cut != CutReason::kNotCut) functions.push_back(kCutFrame);
    return functions;
  }

  const Site* SiteAt(uint64_t address) override {
    const uint64_t function = address / 0x100;
    if (function == kLostFrame || function >= kBlockedFunctions) return nullptr;
    if (const Site* const known = sites_.view().Find(address)) return known;
    return &sites_.Insert(address, {&rules_[function], static_cast<FrameId>(function),
                                    CompactRule::Of(architecture_, rules_[function])});
  }
  KnownSites known_sites() const override {
    return {0x100, 0x100 * (kBlockedFunctions - 1), 0, sites_.view()};
  }
  std::optional<CallShape> CallBefore(uint64_t address) override {
    if (address % 0x100 == 0x20)
      return CallShape{true, static_cast<int64_t>(0x100 * kFramedFunction - address)};
    return CallShape{.is_call = address % 0x100 == 0x30};
  }
  // push %rbp; mov %rsp,%rbp; sub $16,%rsp
  std::string CodeAt(uint64_t /*address*/, size_t /*size*/) override {
    return "\x55\x48\x89\xe5\x48\x83\xec\x10";
  }
  uint64_t FunctionStart(uint64_t address) override { return address / 0x100 * 0x100; }
  LibunwindOutcome StepByLibunwind(uint64_t /*address*/, const StackDump& /*dump*/,
                                   Registers& /*registers*/) override {
    return LibunwindOutcome::kUnusable;
  }
  uint64_t CodeAddressMask() const override { return UINT64_MAX; }

 private:
  const Architecture& architecture_;
  FrameRule rules_[kBlockedFunctions];
  SiteTable sites_;
};

TEST(FramePointerSearch, PassesOverStaleRecordsAmongTheLocals) {
  EXPECT_THAT(BlockedCode(Arch::kX86_64)
                  .Walk({AfterIndirectCall(kFramedFunction), kBlockedSp + 24,
                         AfterDirectCall(kFramedFunction), 0, AfterIndirectCall(kBlockedRoot)}),
              ElementsAre(kBlockedLeaf, kFramedFunction, kBlockedRoot));
}

TEST(FramePointerSearch, TrustsAGrownFrameOnlyUnderADirectCall) {
  const auto grown = [](uint64_t caller) {
    return BlockedCode(Arch::kX86_64)
        .Walk(
            {AfterIndirectCall(kFramedFunction), 0, 0, 0, 0, 0, 0, caller, 0, AfterDirectCall(kBlockedRoot)});
  };
  EXPECT_THAT(grown(AfterDirectCall(kBlockedRoot)), ElementsAre(kBlockedLeaf, kFramedFunction, kBlockedRoot));
  EXPECT_THAT(grown(AfterIndirectCall(kFramedFunction)),
              ElementsAre(kBlockedLeaf, kFramedFunction, kCutFrame));
}

TEST(FramePointerSearch, OnAarch64ALeafsLostCallerIsUnknownAndTheRestIsWhole) {
  const auto below = [](uint64_t caller) {
    return BlockedCode(Arch::kAarch64)
        .Walk({kBlockedSp + 32, caller, 0, 0, 0, AfterDirectCall(kBlockedRoot)});
  };
  EXPECT_THAT(below(AfterIndirectCall(kFramedFunction)),
              ElementsAre(kBlockedLeaf, kLostFrame, kFramedFunction, kBlockedRoot));
  EXPECT_THAT(below(0x100 * kFramedFunction + 4), ElementsAre(kBlockedLeaf, kCutFrame));
}

}  // namespace
}  // namespace ptop
