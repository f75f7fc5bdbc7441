#include <gmock/gmock.h>

#include "symbols/cfi/arm_exception_index.h"
#include "symbols/code_reader.h"
#include "tests/symbols/built_binary.h"

namespace ptop {
namespace {

using UnwindRulesTest = BuiltBinaryTest;

TEST_F(UnwindRulesTest, EveryKindOfCfiRule) {
  SKIP_UNLESS_X86_64();
  folder_.Write("rules.s", R"(
    plain: .cfi_startproc; nop
    .cfi_def_cfa 6, 16; .cfi_offset 3, -24; .cfi_offset 6, -16; nop
    .cfi_register 16, 5; .cfi_val_offset 12, -8; .cfi_restore 3; nop
    .cfi_endproc
    .cfi_startproc; .cfi_signal_frame
    .cfi_escape 0x0f, 3, 0x77, 8, 0x06  # The CFA is *(RSP + 8).
    .cfi_escape 0x10, 7, 2, 0x77, 16    # RSP is at RSP + 16.
    nop; .cfi_endproc
    nop
  )");
  Shell("cc -shared -nostdlib rules.s -o rules");
  const std::shared_ptr<Binary> binary = Open("rules");
  const ElfAddress start = StartOf("rules", "plain");
  EXPECT_EQ(RuleText(binary->RuleAt(start)), "cfa=r7+8 r16@-8");
  EXPECT_EQ(RuleText(binary->RuleAt(start + 1)), "cfa=r6+16 r3@-24 r6@-16 r16@-8");
  EXPECT_EQ(RuleText(binary->RuleAt(start + 2)), "cfa=r6+16 r6@-16 r12=cfa-8 r16=r5");
  EXPECT_EQ(RuleText(binary->RuleAt(start + 3)), "cfa=expression r7:1ops r16@-8 signal");
  EXPECT_EQ(RuleText(binary->RuleAt(start + 4)), "none");
}

TEST_F(UnwindRulesTest, Aarch64WithSignedReturnAddresses) {
  SKIP_WITHOUT_TOOL("aarch64-linux-gnu-gcc");
  Shell(
      "aarch64-linux-gnu-gcc -O2 -fno-optimize-sibling-calls -mbranch-protection=standard $P/chain.c -o app");
  const std::shared_ptr<Binary> binary = Open("app");
  const ElfAddress middle = StartOf("app", "middle");
  EXPECT_EQ(binary->arch(), Arch::kAarch64);
  EXPECT_EQ(binary->FunctionAt(middle).symbol, "middle");
  EXPECT_EQ(RuleText(binary->RuleAt(middle)), "cfa=r31+0 r30=r30");
  EXPECT_EQ(RuleText(binary->RuleAt(middle + 8)), "cfa=r31+16 r29@-16 r30@-8");
  EXPECT_EQ(RuleText(binary->RuleAt(binary->entry_point() + 8)), "root");
}

std::string ArmRuleOf(const std::vector<uint8_t>& opcodes) {
  return RuleText(DecodeArmUnwindOpcodes(std::as_bytes(std::span(opcodes))));
}

TEST(ArmOpcodesTest, Decode) {
  EXPECT_EQ(ArmRuleOf({0xb0, 0xb0, 0xb0}), "cfa=r13+0 r14=r14");
  EXPECT_EQ(ArmRuleOf({0x01, 0xa9, 0xb0}), "cfa=r13+20 r4@-12 r5@-8 r14@-4");
  EXPECT_EQ(ArmRuleOf({0x9b, 0x40, 0x84, 0x80}), "cfa=r11+4 r11@-8 r14@-4");
  EXPECT_EQ(ArmRuleOf({0xb2, 0x81, 0x01, 0xc9, 0x81, 0xb1, 0x08, 0x84, 0x00}), "cfa=r13+1056 r3@-8 r14@-4");
  EXPECT_EQ(ArmRuleOf({0x07, 0x8e, 0x00}), "cfa=r13+44 r13@-12 r14@-8 r15@-4 signal");
  for (const std::vector<uint8_t>& refused :
       {std::vector<uint8_t>{0x80, 0x00}, {0x9d}, {0xff}, {0x84}, {0xa8, 0x97}})
    EXPECT_EQ(ArmRuleOf(refused), "none");
}

TEST_F(UnwindRulesTest, ArmIndexAgreesWithDebugFrameAtEveryCall) {
  SKIP_WITHOUT_TOOL("arm-linux-gnueabihf-gcc");
  folder_.Write("frames.c", R"(
    void use(void*); double number(void);
    void small(void) { use(0); use(0); }
    void large(void) { char room[5000]; use(room); }
    void variable(int size) { use(__builtin_alloca(size)); }
    double floating(void) { return number() * number() + number(); }
    void cleaned(void) { __attribute__((cleanup(use))) int held; use(&held); })");
  for (const std::string mode : {"-mthumb", "-marm"}) {
    Shell("arm-linux-gnueabihf-gcc -O1 -g -fexceptions -shared -fPIC frames.c -o full " + mode +
          "; arm-linux-gnueabihf-strip full -o stripped");
    const std::shared_ptr<Binary> full = Open("full");
    const std::shared_ptr<Binary> stripped = Open("stripped");
    EXPECT_FALSE(stripped->unwind_sections().arm_exidx.bytes.empty());
    int calls = 0;
    for (const char* name : {"small", "large", "variable", "floating", "cleaned"}) {
      const FunctionRange function = stripped->FunctionAt(StartOf("full", name));
      EXPECT_EQ(function.symbol, name);
      EXPECT_EQ(function.start.value % 2, 0u);
      const std::vector<Instruction> code = *CodeReader(*full).Disassemble(function.start, function.size, {});
      for (const Instruction& call : code) {
        if (call.flow != Instruction::Flow::kCall) continue;
        EXPECT_EQ(RuleText(stripped->RuleAt(call.address)), RuleText(full->RuleAt(call.address)))
            << name << mode;
        ++calls;
      }
    }
    EXPECT_GE(calls, 9);
  }
}

TEST_F(UnwindRulesTest, ArmCodeThatCannotUnwindIsNoRoot) {
  SKIP_WITHOUT_TOOL("arm-linux-gnueabihf-gcc");
  Shell("arm-linux-gnueabihf-gcc -O2 $P/chain.c -o app");
  EXPECT_EQ(RuleText(Open("app")->RuleAt(StartOf("app", "middle") + 4)), "none");
}

}  // namespace
}  // namespace ptop
