#include <gmock/gmock.h>

#include "collector/runtimes/v8/frame_slots.h"
#include "tests/support/made_up_node.h"

namespace ptop {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kInnerFrame = "inner /a b.mjs:1 at 0";
constexpr const char* kOptimizedFrame = "optimized /a b.mjs:2 at 0";
constexpr const char* kBaselineFrame = "baseline /a b.mjs:3 at 1";
constexpr const char* kInterpretedFrame = "interpreted /a b.mjs:4 at 2";

TEST(V8, EachTierHasItsFunctionsAndLines) {
  for (const bool by_maglev : {false, true}) {
    for (const bool with_bpf : {false, true}) {
      EXPECT_THAT(MadeUpNode(by_maglev).Sample(with_bpf),
                  ElementsAre(kInnerFrame, kOptimizedFrame, kBaselineFrame, kInterpretedFrame))
          << by_maglev << with_bpf;
    }
  }
}

TEST(V8, AClosureWhoseAddressIsReusedIsRightWithBpfAndElseUnknown) {
  for (const bool with_bpf : {false, true}) {
    MadeUpNode node;
    node.after_sample = [&] { node.Set(node.interpreted.closure, 32, node.inner.shared_info); };
    EXPECT_EQ(node.Sample(with_bpf).back(), with_bpf ? kInterpretedFrame : "[unknown] at 2");
  }
}

TEST(V8, AFunctionThatWasReplacedAfterTheSampleIsUnknown) {
  MadeUpNode node;
  node.after_sample = [&] {
    node.Set(node.interpreted.shared_info, 8, node.inner.bytecode);
    node.Set(node.interpreted.shared_info, 56, uint64_t{77} << 32);
  };
  EXPECT_EQ(node.Sample(/*with_bpf=*/true).back(), "[unknown] at 2");
}

TEST(V8, CodeThatHasBeenFreedGivesOnlyTheFunctionOfItsFrame) {
  MadeUpNode node;
  node.after_sample = [&] { node.process.Put<uint64_t>(node.optimized_code - 32, 0); };
  EXPECT_THAT(node.Sample(/*with_bpf=*/true),
              ElementsAre("optimized /a b.mjs:0 at 0", kBaselineFrame, kInterpretedFrame));
}

TEST(V8, APointerToTheWrongTypeIsUnknown) {
  MadeUpNode node;
  node.Set(node.inner.shared_info, 24, node.script);
  EXPECT_EQ(node.Sample(/*with_bpf=*/true).front(), "[unknown] at 0");
}

TEST(V8, TheWalkGoesOnThroughAFrameThatDeoptimizationBuilt) {
  MadeUpNode node;
  const uint64_t fp = node.process.walked[1].cursor.fp;
  const auto step_to = [&](uint64_t return_address) {
    node.process.Put(fp + 8, return_address);
    const StackDump dump{.start = MadeUpProcess::kStart,
                         .bytes = std::as_bytes(std::span(node.process.bytes))};
    return v8::CallerRebuiltByDeoptimization(fp, dump).value_or(FrameCursor()).fp;
  };
  EXPECT_EQ(step_to(0x1040), node.process.walked[2].cursor.fp);
  EXPECT_EQ(step_to(0x1045), 0u);
}

TEST(V8, UnknownVersionsAndBuildsAreRefused) {
  MadeUpNode newer, compressed;
  newer.SetConstant("_ZN2v88internal7Version6major_E", 14);
  EXPECT_THAT(newer.Sample(/*with_bpf=*/true), ElementsAre(HasSubstr("this one has V8 14.6")));
  compressed.SetConstant("v8dbg_TaggedSize", 4);
  EXPECT_THAT(compressed.Sample(/*with_bpf=*/true), ElementsAre(HasSubstr("pointer compression")));
}

}  // namespace
}  // namespace ptop
