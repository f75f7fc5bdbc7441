#include <gmock/gmock.h>

#include "collector/runtimes/cpython/placement.h"
#include "tests/support/made_up_python.h"

namespace ptop {
namespace {

using testing::ElementsAre;

TEST(CPython, EveryVersionGivesItsFunctionFileAndLine) {
  for (int minor = 9; minor <= 14; ++minor)
    EXPECT_THAT(MadeUpPython(minor).Sample(), ElementsAre("work a.py:7 at 0")) << minor;
  for (const int minor : {13, 14})
    EXPECT_THAT(MadeUpPython(minor, true).Sample(), ElementsAre("work a.py:7 at 0")) << minor;
}

TEST(CPython, AnUnknownVersionIsNotGuessedAt) {
  EXPECT_THAT(MadeUpPython(15).Sample(), ElementsAre("ptop knows CPython 3.9 to 3.14, and this is 3.15"));
}

TEST(CPython, CodeThatWasReplacedAfterTheSampleIsUnknown) {
  const cpython::Layout& layout = *cpython::LayoutOf(12, false);
  for (const int changed :
       {layout.object_type, layout.code_first_line, layout.code_name, layout.code_lines}) {
    MadeUpPython python(12);
    python.after_copy = [&] {
      python.process.Put<uint32_t>(MadeUpPython::kCode + changed, MadeUpPython::kFile);
    };
    EXPECT_THAT(python.Sample(), ElementsAre("[unknown] at 0")) << changed;
  }
}

TEST(CPython, AListOfFramesThatLoopsIsCut) {
  MadeUpPython python(11);
  python.process.Put<uint64_t>(MadeUpPython::kFrame + cpython::LayoutOf(11, false)->frame_previous,
                               MadeUpPython::kFrame);
  const std::vector<std::string> frames = python.Sample();
  EXPECT_EQ(frames.size(), kCopiedNodes + 1U);
  EXPECT_EQ(frames.back(), "[truncated]");
}

TEST(CPython, AnEntryBelongsToTheNativeFrameThatHoldsItsAnchor) {
  const std::vector<WalkedFrame> frames = {{{.sp = 100}}, {{.sp = 200}}, {{.sp = 300}}, {{.sp = 400}}};
  std::vector<size_t> places;
  const auto place = [&](bool is_whole, const std::vector<uint64_t>& anchors) {
    return cpython::PlaceByAnchors(frames, is_whole, anchors, places);
  };
  ASSERT_TRUE(place(true, {100, 399}));
  EXPECT_THAT(places, ElementsAre(0, 2));
  ASSERT_TRUE(place(false, {250, 900}));
  EXPECT_THAT(places, ElementsAre(1, 4));
  EXPECT_FALSE(place(true, {900}));
  EXPECT_FALSE(place(true, {50}));
  EXPECT_FALSE(place(true, {350, 150}));
}

}  // namespace
}  // namespace ptop
