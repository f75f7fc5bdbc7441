#include "symbols/code/rule_deriver.h"

#include <gmock/gmock.h>

#include <fstream>

#include "arch/unwind_step.h"
#include "symbols/binary_tables.h"
#include "tests/symbols/built_binary.h"

namespace ptop {
namespace {

class DerivedRuleTest : public BuiltBinaryTest {
 protected:
  // Functions are written `f: …; end f`. The library is stripped of all but its global labels.
  void Assemble(const std::string& tools, const std::string& source) {
    std::ofstream(folder_ / "code.s")
        << ".macro end name\n.type \\name, %function\n.size \\name, . - \\name\n"
           ".globl \\name\n.protected \\name\n.endm\n.text\n"
        << source << "\n";
    Shell(tools + "gcc -shared -nostdlib code.s -o full.so && " + tools + "strip full.so -o code.so");
    binary_ = Open("code.so");
    deriver_ = RuleDeriver::For(*binary_);
    ASSERT_NE(deriver_, nullptr);
    labels_ = SymbolsOf("full.so");
  }
  ElfAddress Label(const std::string& name) const { return labels_.at(name).start; }
  std::string Interrupted(const std::string& label) {
    return RuleText(deriver_->Derive(Label(label), true).rule);
  }
  RuleDeriver::Finding ReturningTo(const std::string& label) { return deriver_->Derive(Label(label), false); }

  std::shared_ptr<Binary> binary_;
  std::unique_ptr<RuleDeriver> deriver_;
  std::map<std::string, AddressRange> labels_;
};

TEST_F(DerivedRuleTest, FollowsX86CodeToItsReturn) {
  SKIP_UNLESS_X86_64();
  Assemble("", R"(
      first: push %rbx; push %rbp; sub $24, %rsp
      loop: vpternlogd $0x96, %zmm1, %zmm2, %zmm3; dec %rdi; jnz loop
      add $24, %rsp; pop %rbp
      popping: pop %rbx; ret
      in_register: mov %rsp, %r11; and $-64, %rsp
      aligned: nop; mov %r11, %rsp; ret
      in_slot: mov %rsp, %rax; and $-64, %rsp; sub $64, %rsp; mov %rax, 8(%rsp)
      stored: xor %eax, %eax; mov 8(%rsp), %rsp; ret
      tail: push %r12
      before_jump: pop %r12; jmp first)");
  EXPECT_EQ(Interrupted("first"), "cfa=r7+8 r16@-8");
  EXPECT_EQ(Interrupted("loop"), "cfa=r7+48 r3@-16 r6@-24 r16@-8");
  EXPECT_EQ(Interrupted("popping"), "cfa=r7+16 r3@-16 r16@-8");
  EXPECT_EQ(Interrupted("aligned"), "cfa=r11+8 r16@-8");
  EXPECT_EQ(Interrupted("in_slot"), "cfa=r7+8 r16@-8");
  EXPECT_EQ(Interrupted("before_jump"), "cfa=r7+16 r12@-16 r16@-8");

  const std::vector<uint64_t> stack = {0, 0x7018, 0, 0xc0de};
  Registers registers;
  FrameCursor{.pc = 1, .sp = 0x7000}.StoreIn(ArchitectureOf(Arch::kX86_64), registers);
  ASSERT_TRUE(GeneralStep(ArchitectureOf(Arch::kX86_64), deriver_->Derive(Label("stored"), true).rule.value(),
                          {0x7000, std::as_bytes(std::span(stack))}, registers));
  EXPECT_EQ(registers.Get(16), 0xc0de);
  EXPECT_EQ(registers.Get(7), 0x7020);
}

TEST_F(DerivedRuleTest, DoesNotRunOnIntoTheNextFunction) {
  SKIP_UNLESS_X86_64();
  Assemble("", R"(
      die: hlt
      checked: push %rbx; push %rbp; push %rax; test %edi, %edi; jz 1f; pop %rax; pop %rbp; pop %rbx; ret
      1: call die
      starts_program: push %r12; sub $32, %rsp; call *%rdi
      after_main: call *%rsi
      neighbour: push %rbx; call *%rdi; pop %rbx; ret
      starts_thread: xor %ebp, %ebp; pop %rdi; call *%r9
      after_thread: syscall; hlt
      dispatch: push %rbx; sub $16, %rsp; jmp *%rdi
      a_case: inc %eax; jmp *%rsi
      end dispatch)");
  EXPECT_EQ(RuleText(ReturningTo("after_main").rule), "cfa=r7+48 r12@-16 r16@-8");
  EXPECT_FALSE(ReturningTo("after_main").looks_like_root);
  EXPECT_TRUE(ReturningTo("after_thread").looks_like_root);
  EXPECT_EQ(Interrupted("a_case"), "cfa=r7+32 r3@-16 r16@-8");
  EXPECT_TRUE(deriver_->LooksPlanted(Label("after_thread")));
  EXPECT_FALSE(deriver_->LooksPlanted(Label("checked")));
}

TEST_F(DerivedRuleTest, TakesWhatIsCalledForTheStartOfAFunction) {
  SKIP_UNLESS_X86_64();
  Assemble("", R"(
      entry: mov %rsp, %rdi; and $-16, %rsp; call first_stage
      first_stage: jmp second_stage
      last_stage: push %rbx; call *%rdi
      after_main: hlt
      second_stage: lea last_stage(%rip), %rax; jmp *%rax)");
  EXPECT_EQ(RuleText(ReturningTo("after_main").rule), "cfa=r7+16 r3@-16 r16@-8");
}

TEST_F(DerivedRuleTest, KnowsWhereACallCanLead) {
  SKIP_UNLESS_X86_64();
  Assemble("", R"(
      wrapper: inc %edi; jmp real
      other: call real; ret
      real: nop
      inside: ret
      through_pointer: jmp *%rax)");
  EXPECT_TRUE(deriver_->CouldReach(Label("wrapper"), Label("inside")));
  EXPECT_TRUE(deriver_->CouldReach(Label("through_pointer"), Label("inside")));
  EXPECT_FALSE(deriver_->CouldReach(Label("other"), Label("inside")));
}

TEST_F(DerivedRuleTest, FollowsAarch64Code) {
  SKIP_WITHOUT_TOOL("aarch64-linux-gnu-gcc");
  Assemble("aarch64-linux-gnu-", R"(.arch armv8.3-a
      leaf: stp d8, d9, [sp, #-32]!; str x19, [sp, #16]
      in_leaf: subs x0, x0, #1; b.ne in_leaf; ldr x19, [sp, #16]; ldp d8, d9, [sp], #32; ret
      large: paciasp; stp x29, x30, [sp, #-16]!; mov x12, #5000; sub sp, sp, x12; bl leaf
      after_call: mov x12, #5000; add sp, sp, x12; ldp x29, x30, [sp], #16; retaa
      growing: stp x29, x30, [sp, #-32]!; mov x29, sp; sub sp, sp, x0
      grown: mov sp, x29; ldp x29, x30, [sp], #32; b leaf
      starts_program: stp x29, x30, [sp, #-48]!; blr x0
      after_main: blr x1
      neighbour: ret
      starts_thread: ldp x1, x0, [sp], #16; blr x1
      after_thread: mov x8, #93; svc #0
      next: ret)");
  EXPECT_EQ(Interrupted("in_leaf"), "cfa=r31+32 r19@-16 r30=r30");
  EXPECT_EQ(RuleText(ReturningTo("after_call").rule), "cfa=r31+5016 r29@-16 r30@-8");
  EXPECT_EQ(Interrupted("grown"), "cfa=r29+32 r29@-32 r30@-24");
  EXPECT_EQ(RuleText(ReturningTo("after_main").rule), "cfa=r31+48 r29@-48 r30@-40");
  EXPECT_TRUE(ReturningTo("after_thread").looks_like_root);
}

// A library's own unwind data is the truth for a copy of it that has none, and no symbols but its exports.
class DerivedAgainstUnwindData : public BuiltBinaryTest {
 protected:
  struct Tally {
    size_t right = 0, wrong = 0, missing = 0;
    std::string examples;
  };

  void Compare(const std::string& tools, const std::string& library) {
    Shell(fmt::format(
        "cp $({0}gcc -print-file-name={1}) true.so && "
        "{0}objcopy -R .eh_frame -R .eh_frame_hdr -R .note.gnu.build-id -R .gnu_debuglink true.so bare.so",
        tools, library));
    truth_ = Open("true.so");
    const std::shared_ptr<Binary> bare = Open("bare.so");
    deriver_ = RuleDeriver::For(*bare);
    const std::shared_ptr<const ElfFile> elf = truth_->files()->binary();
    BinaryTables tables(truth_->files(), /*is_vdso=*/false);
    const std::unique_ptr<CallFrameInfo> frames = CallFrameInfo::FromEhFrame(elf);
    const std::vector<AddressRange>& functions = frames->Ranges();
    const size_t stride = getenv("PTOP_EVERY_FUNCTION") != nullptr ? 1 : functions.size() / 200;
    for (size_t index = 0; index < functions.size(); index += stride) {
      const std::vector<Instruction> code = DisassembleRange(*elf, tables, functions[index], {}).value();
      for (size_t place = 0; place < code.size(); place += 1 + code.size() / 16) Check(code[place]);
    }
    RecordProperty("figures",
                   fmt::format("{} right, {} wrong, {} missing", tally_.right, tally_.wrong, tally_.missing));
    // These are rules, and the walk refuses most wrong ones.
    EXPECT_GT(tally_.right, 300);
    EXPECT_LT(tally_.wrong * 300, tally_.right) << tally_.examples;
    EXPECT_LT(tally_.missing * 30, tally_.right);
  }

 private:
  // Where the return address is, if that takes only one register to say.
  static std::optional<std::pair<int, int64_t>> ReturnPlaceOf(const FrameRule& rule) {
    for (const RegisterRule& saved : rule.registers) {
      if (saved.number == rule.return_address && saved.kind == RegisterRule::Kind::kAtCfaOffset &&
          rule.cfa_expression.empty())
        return std::pair(rule.cfa_register, rule.cfa_offset + saved.offset);
    }
    return std::nullopt;
  }

  void Check(const Instruction& instruction) {
    const std::optional<FrameRule> truth = truth_->RuleAt(instruction.address);
    if (!truth || truth->signal_frame || !truth->cfa_expression.empty() ||
        instruction.mnemonic.find("nop") != std::string::npos)
      return;
    const bool interrupted = instruction.flow != Instruction::Flow::kCall;
    const RuleDeriver::Finding finding =
        deriver_->Derive(instruction.address + (interrupted ? 0 : instruction.bytes.size()), interrupted);
    // Most such code cleans up after an exception, which code with no unwind data cannot do.
    if (finding.looks_like_root) return;
    const std::optional<FrameRule>& derived = finding.rule;
    if (!derived) {
      ++tally_.missing;
    } else if (derived->cfa_expression.empty() && derived->cfa_register == truth->cfa_register) {
      const auto ours = ReturnPlaceOf(*derived), theirs = ReturnPlaceOf(*truth);
      // For a few instructions the return address is both in its slot and in the link register.
      const bool is_right = derived->cfa_offset == truth->cfa_offset && (!ours || !theirs || ours == theirs);
      ++(is_right ? tally_.right : tally_.wrong);
      if (!is_right)
        tally_.examples += fmt::format("{:x} {}: {}, not {}\n", instruction.address.value,
                                       instruction.mnemonic, RuleText(derived), RuleText(truth));
    }
  }

  std::shared_ptr<Binary> truth_;
  std::unique_ptr<RuleDeriver> deriver_;
  Tally tally_;
};

TEST_F(DerivedAgainstUnwindData, OfTheX86CLibrary) {
  SKIP_UNLESS_X86_64();
  Compare("", "libc.so.6");
}

TEST_F(DerivedAgainstUnwindData, OfTheAarch64CLibrary) {
  SKIP_WITHOUT_TOOL("aarch64-linux-gnu-gcc");
  Compare("aarch64-linux-gnu-", "libc.so.6");
}

}  // namespace
}  // namespace ptop
