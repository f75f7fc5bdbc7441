// Holds ptop's step against libunwind's, at every distinct rule of libraries that are rich in assembly.
#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "arch/unwind_step.h"
#include "base/text.h"
#include "collector/unwind/libunwind_stepper.h"
#include "collector/unwind/rule_set.h"
#include "symbols/cfi/call_frame_info.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

class TwoUnwinders : public testing::TestWithParam<const char*> {
 protected:
  static constexpr uint64_t kStack = 0x7f000000;

  void SetUp() override {
    SKIP_WITHOUT_TOOL("cc");
    if (sizeof(void*) != 8) GTEST_SKIP() << "32-bit ARM has other tables";
    const std::string path = RunShell(fmt::format("realpath -z $(cc -print-file-name={})", GetParam())).out;
    const auto file = TargetFile::Open(TargetRoot::Open("/")->get(), path.c_str());
    ASSERT_TRUE(file.ok()) << file.status();
    binary_ = Binary::Open(*file, {}).value();
    // Each register and each word points further up the stack, and no two are alike, so any rule has a
    // result.
    stack_.resize(1 << 17);
    for (size_t index = 0; index < stack_.size(); ++index)
      stack_[index] = kStack + 0x40000 + 16 * (index % 16384);
    for (uint8_t number = 0; number < architecture_.program_counter; ++number)
      registers_.Set(number, kStack + 0x8000 + 0x100 * number);
    registers_.Set(architecture_.stack_pointer, kStack + 0x1000);
  }

  // Returns whether there was anything to compare.
  bool Compare(LibunwindStepper& libunwind, ElfAddress address, const FrameRule& rule) {
    const StackDump dump{kStack, std::as_bytes(std::span(stack_))};
    Registers ours = registers_, theirs = registers_;
    ours.Set(architecture_.program_counter, address.value);
    // A slot below the stack pointer has been popped, which only ptop knows.
    const bool has_popped =
        std::any_of(rule.registers.begin(), rule.registers.end(), [&](const RegisterRule& saved) {
          return saved.kind == RegisterRule::Kind::kAtCfaOffset && rule.cfa_expression.empty() &&
                 rule.cfa_register == architecture_.stack_pointer && rule.cfa_offset + saved.offset < 0;
        });
    const bool is_root = CompactRule::Of(architecture_, rule).kind == CompactRule::Kind::kRoot;
    // libunwind takes the CFA for the stack pointer even where, as in longjmp, the rule gives another.
    const bool gives_sp =
        std::any_of(rule.registers.begin(), rule.registers.end(),
                    [&](const RegisterRule& saved) { return saved.number == architecture_.stack_pointer; });
    if (has_popped || gives_sp || is_root || rule.signal_frame || !libunwind.Step(address, dump, theirs))
      return false;
    EXPECT_TRUE(GeneralStep(architecture_, rule, dump, ours)) << std::hex << address.value;
    for (uint8_t number = 0; number <= architecture_.program_counter; ++number) {
      if (number == architecture_.link_register || IsSavedAboveFrame(rule, number, ours)) continue;
      EXPECT_EQ(ours.Get(number), theirs.Get(number))
          << "r" << int{number} << " at " << std::hex << address.value;
    }
    return true;
  }

  // Made-up registers can put a slot where no real frame has one, and ptop then keeps the register.
  bool IsSavedAboveFrame(const FrameRule& rule, uint8_t number, const Registers& caller) const {
    return caller.Get(number) == registers_.Get(number) &&
           std::any_of(rule.registers.begin(), rule.registers.end(), [number](const RegisterRule& saved) {
             return saved.number == number && saved.kind == RegisterRule::Kind::kAtExpression;
           });
  }

  const Architecture& architecture_ = ArchitectureOf(HostArch());
  std::shared_ptr<Binary> binary_;
  std::vector<uint64_t> stack_;
  Registers registers_;
};

TEST_P(TwoUnwinders, GiveTheCallerTheSameRegisters) {
  LibunwindStepper libunwind(HostArch(), binary_->unwind_sections());
  ASSERT_TRUE(libunwind.usable());
  const std::unique_ptr<CallFrameInfo> frames = CallFrameInfo::FromEhFrame(binary_->files()->binary());
  RuleSet rules;
  std::set<const FrameRule*> seen;
  size_t compared = 0;
  for (const AddressRange function : frames->Ranges()) {
    for (const uint64_t eighths : {1, 4, 7}) {
      const ElfAddress address = function.start + function.size * eighths / 8;
      std::optional<FrameRule> found = frames->RuleAt(address);
      if (!found) continue;
      const FrameRule* const rule = rules.Intern(*std::move(found));
      if (seen.insert(rule).second) compared += Compare(libunwind, address, *rule);
      if (HasFailure()) return;
    }
  }
  EXPECT_GT(compared, 50);
}

INSTANTIATE_TEST_SUITE_P(Libraries, TwoUnwinders, testing::Values("libcrypto.so", "libc.so.6", "libzstd.so"));

}  // namespace
}  // namespace ptop
