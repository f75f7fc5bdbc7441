#include "collector/runtimes/hotspot/hotspot.h"

#include <gmock/gmock.h>

#include "collector/runtimes/hotspot/java_names.h"
#include "tests/support/jvm_builder.h"

namespace ptop::hotspot {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using std::string_view_literals::operator""sv;

constexpr uint64_t kMilli = 1'000'000;
constexpr uint64_t kStack = JvmBuilder::kStack, kReturn = JvmBuilder::kReturnOffset;

TEST(JavaNames, GeneratedClassesHaveOneNameInEveryRun) {
  EXPECT_EQ(QualifiedName("com/example/Cart$Line2", "total"), "com.example.Cart$Line2.total");
  for (const char* const lambda :
       {"a/B$$Lambda$14", "a/B$$Lambda$3+0x0000000800c01234", "a/B$$Lambda+0x00007f01"}) {
    EXPECT_EQ(QualifiedName(lambda, "run"), "a.B$$Lambda.run");
  }
  EXPECT_EQ(QualifiedName("java/lang/invoke/LambdaForm$MH+0x0000c400", "invoke"),
            "java.lang.invoke.LambdaForm$MH.invoke");
  EXPECT_EQ(QualifiedName("jdk/proxy2/$Proxy17", "get"), "jdk.proxy.$Proxy.get");
  EXPECT_EQ(QualifiedName("jdk/internal/reflect/GeneratedMethodAccessor9", "invoke"),
            "jdk.internal.reflect.GeneratedMethodAccessor.invoke");
  EXPECT_EQ(SourcePathOf("com/example/Cart$Line2", "Cart.java"), "com/example/Cart.java");
  EXPECT_EQ(SourcePathOf("Main", "Main.java"), "Main.java");
  EXPECT_EQ(SourcePathOf("java/lang/invoke/LambdaForm$MH+0x0000c400", "LambdaForm$MH004"), "");
}

std::string StartError(JvmBuilder jvm) {
  return MessageOf(
      MakeRuntime(jvm, Arch::kX86_64, jvm.symbols(), JvmBuilder::kLibjvm, [] { return SampleTimes(); })
          ->Start()
          .status());
}

TEST(HotSpotStart, RefusesWhatItDoesNotKnow) {
  EXPECT_THAT(StartError(JvmBuilder(10)), HasSubstr("JDK 10, and ptop knows 11 to 25"));
  EXPECT_THAT(StartError(JvmBuilder(26)), HasSubstr("JDK 26"));
  EXPECT_THAT(StartError(JvmBuilder(21, "nmethod::_compile_id")),
              HasSubstr("does not describe its nmethod::_compile_id"));
}

TEST(HotSpotStart, WaitsForTheCallStub) {
  JvmBuilder jvm(17);
  const std::unique_ptr<Runtime> runtime =
      MakeRuntime(jvm, Arch::kX86_64, jvm.symbols(), JvmBuilder::kLibjvm, [] { return SampleTimes(); });
  jvm.Set(0, "StubRoutines::_call_stub_return_address", 0);
  EXPECT_FALSE(runtime->Start().value());
  jvm.Set(0, "StubRoutines::_call_stub_return_address", jvm.call_stub_return());
  EXPECT_TRUE(runtime->Start().value());
}

// An interpreted main has called `outer`, which is compiled with `inner` in it.
class HotSpotFrames : public testing::TestWithParam<uint32_t> {
 protected:
  void SetUp() override { Start(Arch::kX86_64); }

  void Start(Arch arch) {
    runtime_ = MakeRuntime(jvm_, arch, jvm_.symbols(), JvmBuilder::kLibjvm, [this] { return times_; });
    ASSERT_TRUE(runtime_->Start().value());
  }

  // The words of the frames that `outer` called, then its own and the rest.
  std::vector<uint64_t> StackUnder(std::vector<uint64_t> words) {
    main_fp_ = kStack + 8 * (words.size() + 14);
    const uint64_t bytecode = jvm_.BytecodeOf(main_) + 8, stub_fp = main_fp_ + 16;
    words.insert(words.end(), {0, 0, main_fp_, jvm_.interpreter()});
    words.insert(words.end(),
                 {0, bytecode, bytecode, 0, 0, 0, 0, main_, 1, stub_fp, stub_fp, jvm_.call_stub_return()});
    words.insert(words.end(), {0, JvmBuilder::kLibjvm.start});
    return words;
  }
  std::vector<std::string> Walk(uint64_t pc, const std::vector<uint64_t>& stack,
                                const Registers& registers = {}) {
    return WalkJavaStack(*runtime_, {pc, kStack, main_fp_}, stack, registers);
  }
  static auto IsUnderOuter(const std::string& leaf) {
    return ElementsAre(leaf, "a.B.inner:31", "a.B.outer:21", "a.Main.main:11", "[root]");
  }

  JvmBuilder jvm_{GetParam()};
  uint64_t main_ = jvm_.AddMethod("a/Main", "main", 10), outer_ = jvm_.AddMethod("a/B", "outer", 20);
  uint64_t inner_ = jvm_.AddMethod("a/B", "inner", 30), leaf_ = jvm_.AddMethod("a/C", "leaf", 40);
  uint64_t outer_code_ = jvm_.PutCompiled(0, {outer_, inner_});
  uint64_t main_fp_ = 0;
  SampleTimes times_ = {10'000 * kMilli, 10'050 * kMilli};
  std::unique_ptr<Runtime> runtime_;
};

TEST_P(HotSpotFrames, InterpretedCompiledAndInlinedFramesHaveTheirLines) {
  const uint64_t code = jvm_.PutCompiled(1, {leaf_});
  EXPECT_THAT(Walk(code + 0x40, StackUnder({0, 0, 0, outer_code_ + kReturn})), IsUnderOuter("a.C.leaf:41"));
}

TEST_P(HotSpotFrames, TheAddressAloneNamesOnlyCompiledCode) {
  EXPECT_THAT(Walk(outer_code_ + 0x40, {}), ElementsAre("a.B.inner:31", "a.B.outer:21"));
  EXPECT_THAT(Walk(jvm_.interpreter(), {}), ElementsAre("[JVM: Interpreter]:0"));
}

TEST_P(HotSpotFrames, EachInstructionOfAnX86PrologueAndEpilogueFindsTheCaller) {
  // The test of the stack, push rbp, sub rsp; then add rsp, pop rbp, cmp rsp, ja, ret.
  const uint64_t code = jvm_.PutCompiled(
      1, {leaf_},
      "\x89\x84\x24\x00\xc0\xfe\xff\x55\x48\x83\xec\x10\x48\x83\xc4\x10\x5d\x49\x3b\x67\x00\x0f\x87\x00\x00\x00\x00\xc3"sv);
  const std::pair<uint64_t, size_t> pushed_at[] = {{0, 0},  {7, 0},  {8, 1},  {12, 3},
                                                   {16, 1}, {17, 0}, {21, 0}, {27, 0}};
  for (const auto& [offset, pushed] : pushed_at) {
    // With a stale return address on top, where there is room.
    std::vector<uint64_t> words(pushed, outer_code_ + kReturn);
    words.push_back(outer_code_ + kReturn);
    EXPECT_THAT(Walk(code + offset, StackUnder(words)),
                IsUnderOuter(pushed == 3 ? "a.C.leaf:41" : "a.C.leaf:40"))
        << offset;
  }
}

TEST_P(HotSpotFrames, EachInstructionOfAnArmPrologueAndEpilogueFindsTheCaller) {
  Start(Arch::kAarch64);
  // nop, sub sp, stp x29 x30; then ldp x29 x30, add sp, ret.
  const uint32_t instructions[] = {0xd503201f, 0xd10083ff, 0xa9017bfd, 0xa9417bfd, 0x910083ff, 0xd65f03c0};
  const uint64_t code =
      jvm_.PutCompiled(1, {leaf_}, {reinterpret_cast<const char*>(instructions), sizeof instructions});
  Registers with_link;
  with_link.Set(30, outer_code_ + kReturn);
  for (const uint64_t offset : {0, 4, 20})
    EXPECT_THAT(Walk(code + offset, StackUnder({}), with_link), IsUnderOuter("a.C.leaf:40")) << offset;
  EXPECT_THAT(Walk(code + 8, StackUnder({0, 0, 0, 0}), with_link), IsUnderOuter("a.C.leaf:40"));
  for (const uint64_t offset : {12, 16})
    EXPECT_THAT(Walk(code + offset, StackUnder({0, 0, 0, outer_code_ + kReturn})),
                IsUnderOuter("a.C.leaf:41"))
        << offset;
}

TEST_P(HotSpotFrames, EnteringTheInterpreterDoesNotSkipACompiledCaller) {
  Registers registers;
  registers.Set(0, outer_code_ + kReturn);
  registers.Set(13, kStack + 16);
  const std::vector<uint64_t> stack = StackUnder({0, 0});
  EXPECT_THAT(Walk(jvm_.interpreter(), stack, registers),
              ElementsAre("a.B.inner:31", "a.B.outer:21", "a.Main.main:11", "[root]"));
  EXPECT_THAT(Walk(jvm_.interpreter(), StackUnder({0, outer_code_ + kReturn})), ElementsAre("[unknown]"));
}

TEST_P(HotSpotFrames, AnInvalidatedFrameKeepsItsPlace) {
  constexpr uint64_t kDeoptHandler = 0x100;
  std::vector<uint64_t> stack = StackUnder({0, 0, 0, outer_code_ + kDeoptHandler});
  stack[4] = outer_code_ + kReturn;
  EXPECT_THAT(Walk(jvm_.PutCompiled(1, {leaf_}) + 0x40, stack), IsUnderOuter("a.C.leaf:41"));
}

TEST_P(HotSpotFrames, FreedCodeAndUnloadedMethodsLoseTheirNames) {
  const uint64_t code = jvm_.PutCompiled(1, {leaf_});
  const std::vector<uint64_t> stack = StackUnder({0, 0, 0, outer_code_ + kReturn});
  ASSERT_THAT(Walk(code + 0x40, stack), IsUnderOuter("a.C.leaf:41"));

  jvm_.PutCompiled(1, {jvm_.AddMethod("a/D", "newer", 50, leaf_)});
  // This sample may be from before the change or after it.
  times_ = {10'060 * kMilli, 10'100 * kMilli};
  EXPECT_THAT(Walk(code + 0x40, stack), ElementsAre("[unknown]"));
  times_ = {10'110 * kMilli, 10'150 * kMilli};
  EXPECT_THAT(Walk(code + 0x40, stack), IsUnderOuter("a.D.newer:51"));

  jvm_.PutCompiled(0, {inner_});
  jvm_.AddMethod("a/Other", "main", 60, main_);
  times_ = {20'000 * kMilli, 20'050 * kMilli};
  EXPECT_THAT(Walk(code + 0x40, stack),
              ElementsAre("a.D.newer:51", "a.B.inner:31", "a.Other.main:61", "[root]"));
}

TEST_P(HotSpotFrames, WhatIsNotAMethodOrAReturnAddressGetsNoName) {
  const uint64_t code = jvm_.PutCompiled(1, {leaf_});
  EXPECT_THAT(Walk(code + 0x40, StackUnder({0, 0, 0, outer_code_ + kReturn + 1})), ElementsAre("[unknown]"));
  EXPECT_THAT(Walk(jvm_.PutCompiled(2, {jvm_.BytecodeOf(leaf_)}) + 0x40, {}), ElementsAre("[unknown]"));
}

INSTANTIATE_TEST_SUITE_P(Versions, HotSpotFrames, testing::Values(17, 25));

}  // namespace
}  // namespace ptop::hotspot
