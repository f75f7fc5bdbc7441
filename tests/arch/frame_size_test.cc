#include "arch/frame_size.h"

#include <gtest/gtest.h>

#include <string_view>

namespace ptop {
namespace {

std::optional<uint64_t> BelowOnX86(std::string_view code, const FrameRule* rule = nullptr) {
  return BytesBelowFramePointer(ArchitectureOf(Arch::kX86_64), code, rule);
}

TEST(FrameSize, IsThePushesAndTheSubtraction) {
  using std::string_view_literals::operator""sv;
  EXPECT_EQ(BelowOnX86("\x55\x48\x89\xe5\xe8"), 0u);
  EXPECT_EQ(BelowOnX86("\x55\x48\x89\xe5\x41\x54\x53\x48\x83\xec\x20"), 16u + 0x20);
  EXPECT_EQ(BelowOnX86("\xf3\x0f\x1e\xfa\x55\x48\x89\xe5\x48\x81\xec\xd0\x07\x00\x00"sv), 2000u);
  EXPECT_EQ(BelowOnX86("\x55\x48\x89\xe5\x48\x83\xc4\x80"), 128u);
  EXPECT_EQ(BytesBelowFramePointer(ArchitectureOf(Arch::kI386), "\x55\x89\xe5\x53\x83\xec\x14", nullptr),
            4u + 0x14);
  EXPECT_EQ(BelowOnX86("\x53\x48\x83\xec\x20"), std::nullopt);
}

TEST(FrameSize, TakesPushesAmongOtherInstructionsFromTheRule) {
  const FrameRule rule{.cfa_register = 6,
                       .cfa_offset = 16,
                       .registers = {{.number = 3, .kind = RegisterRule::Kind::kAtCfaOffset, .offset = -32}}};
  // push %r12; mov %rdi,%r12; push %rbx; sub $16,%rsp
  EXPECT_EQ(BelowOnX86("\x55\x48\x89\xe5\x41\x54\x49\x89\xfc\x53\x48\x83\xec\x10", &rule), 32u);
}

}  // namespace
}  // namespace ptop
