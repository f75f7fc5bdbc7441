#include "formats/folded.h"

#include "tests/support/made_up_samples.h"

namespace ptop {
namespace {

TEST(Folded, HasOneSafeLineForEachStack) {
  MadeUpSamples samples({});
  samples.Add("main;_ZN1a1bEv;[kernel]!read", 1, {.tid = 1});
  samples.Add("main;_ZN1a1bEv;[kernel]!read", 2, {.tid = 2});
  samples.Add(std::vector{samples.FrameOf("a;b\n"), kTruncatedFrame}, 1, {.comm = "x;y"});
  EXPECT_EQ(ToFolded(samples.store().Drain(), 0),
            "demo;main;a::b;read_[k] 3000\nx:y;[truncated];a:b\\x0a 1000\n");
}

}  // namespace
}  // namespace ptop
