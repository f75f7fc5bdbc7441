#include "formats/html.h"

#include <fmt/format.h>

#include <random>

#include "tests/formats/page_rig.h"
#include "tests/support/cost_cap.h"

namespace ptop {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

TEST_F(HtmlPage, ZoomsAndInvertsByKeyboardAndMouse) {
  browser_->Open(PageOf({SmallPageProfile()}));
  EXPECT_EQ(TextOf("summary"), "cpu-clock · 10,000 samples in 10 s · total 10 s · 1 CPU");
  EXPECT_THAT(DetailsAfter("ArrowDown ArrowDown"),
              StartsWith("parse (app) · 60.00%, 6 s, 6,000 samples; self 10.00%"));
  EXPECT_THAT(DetailsAfter("ArrowRight Enter"), StartsWith("render"));
  browser_->Click(FrameAt(0.9, 3));
  EXPECT_THAT(TextOf("tooltip"), StartsWith("copy (app)\n25.00%"));
  EXPECT_THAT(DetailsAfter("Backspace"), StartsWith("render"));
  EXPECT_THAT(DetailsAfter("Escape"), StartsWith("app · 100.00%"));
  EXPECT_THAT(DetailsAfter("i ArrowDown"), StartsWith("copy (app) · 75.00%"));
  EXPECT_THAT(DetailsAfter("ArrowDown ArrowRight"), StartsWith("render (app) · 25.00%"));
}

TEST_F(HtmlPage, SortsAndOpensRows) {
  browser_->Open(PageOf({SmallPageProfile()}));
  EXPECT_EQ(
      Rows("3, 0, 1"),
      "main 100.00% 0.00%|copy 75.00% 75.00%|parse 60.00% 10.00%|render 25.00% 0.00%|idle 15.00% 15.00%");
  browser_->Press("Tab Tab Enter");
  EXPECT_THAT(Rows("3"), StartsWith("copy|idle|parse"));
  browser_->Press("Tab Tab Tab Tab ArrowDown ArrowDown ArrowRight End ArrowUp ArrowUp ArrowRight");
  EXPECT_THAT(Rows("3, 0"), HasSubstr("parse 60.00%|called by|main 60.00%|calls|parse 50.00%|copy 50.00%|"));
  browser_->Press("ArrowLeft ArrowLeft ArrowLeft ArrowLeft ArrowLeft");
  EXPECT_THAT(Rows("3"), Not(HasSubstr("calls")));
}

TEST_F(HtmlPage, ADoubleClickZoomsToTheFrameThatWasClicked) {
  browser_->Open(PageOf({PageProfile({{"main;a;wide", 60}, {"main;b;c;left", 20}, {"main;b;d;right", 20}})}));
  browser_->Click(FrameAt(0.7, 3), 2);
  EXPECT_THAT(TextOf("details"), StartsWith("c (app)"));

  std::string deep = "main";
  for (int depth = 2; depth < 60; ++depth) deep += fmt::format(";f{}", depth);
  browser_->Open(PageOf({PageProfile({{deep, 1}})}));
  // A zoom near the bottom scrolls the graph between the two clicks.
  browser_->Click(FrameAt(0.5, 19), 2);
  EXPECT_THAT(TextOf("details"), StartsWith("f19 (app)"));
}

TEST_F(HtmlPage, TheTooltipFollowsAScroll) {
  std::string deep = "main";
  for (int depth = 2; depth < 60; ++depth) deep += fmt::format(";f{}", depth);
  browser_->Open(PageOf({PageProfile({{deep, 1}})}));
  browser_->MoveTo(FrameAt(0.5, 5));
  EXPECT_THAT(TextOf("tooltip"), StartsWith("f5 (app)"));
  browser_->Evaluate("document.getElementById('flame').scrollTop = 10 * 19");
  browser_->Settle();
  EXPECT_THAT(TextOf("tooltip"), StartsWith("f15 (app)"));
}

TEST_F(HtmlPage, CopiesTheNameOfAFrameOrARowByKeyboard) {
  browser_->Open(PageOf({SmallPageProfile()}));
  const auto pasted = [] {
    browser_->Press("/ Control+v");
    std::string text = browser_->Evaluate("document.getElementById('search').value");
    browser_->Press("Escape");
    return text;
  };
  browser_->Press("ArrowDown ArrowDown c");
  EXPECT_EQ(TextOf("copied"), "Copied parse");
  EXPECT_EQ(pasted(), "parse");
  browser_->Press("Tab Tab Tab Tab Tab Tab ArrowDown Control+c");
  EXPECT_EQ(pasted(), "copy");
}

TEST_F(HtmlPage, AFilteredPageSaysSoAndHasTheSharesOfTheTextReport) {
  const std::vector<Profile> profiles = {PageProfile({{"main;pack", 230}}, "xz"),
                                         PageProfile({{"main;link", 770}}, "ld")};
  Query query;
  query.filter.comms = {"xz"};
  browser_->Open(PageOf(profiles, query));
  EXPECT_EQ(Rows("3, 0"), "main 23.00%|pack 23.00%");
  EXPECT_THAT(DetailsAfter("ArrowDown"), StartsWith("main (xz) · 23.00%"));
  EXPECT_EQ(TextOf("filters"),
            "Filtered by --comms xz. The page holds 23.00% of the total, and shares are of that total.");

  query.relative = true;
  browser_->Open(PageOf(profiles, query));
  EXPECT_EQ(Rows("3, 0"), "main 100.00%|pack 100.00%");
  EXPECT_THAT(TextOf("filters"), StartsWith("Filtered by --comms xz."));
}

TEST_F(HtmlPage, SelfPassesOverInlinedFramesAsInText) {
  browser_->Open(
      PageOf({PageProfile({{"main;parse;peek*", 3}, {"main;parse", 1}})}, {.inline_frames = true}));
  EXPECT_EQ(Rows("3, 0, 1"), "main 100.00% 0.00%|parse 100.00% 100.00%|peek (inlined) 75.00% 0.00%");
  EXPECT_THAT(DetailsAfter("i ArrowDown"), StartsWith("parse (app) · 100.00%"));
}

TEST_F(HtmlPage, KeepsHostileNamesAsTextAndShowsEmptyAndVeryDeepProfiles) {
  const std::string hostile = "</script><img src=x onerror=\"document.title='owned'\"><!--<script>\\";
  browser_->Open(PageOf({PageProfile({{hostile, 2}, {"bad\xff\x1b", 1}}, hostile)}));
  browser_->Press("ArrowDown Enter");
  EXPECT_EQ(Rows("3"), hostile + "|bad\\xff\\x1b");
  EXPECT_EQ(TextOf("title"), hostile);
  EXPECT_EQ(browser_->Evaluate("document.images.length + ' ' + document.scripts.length"), "0 2");

  browser_->Open(PageOf({}));
  browser_->Press("ArrowDown i n Enter Tab");
  EXPECT_EQ(TextOf("warnings"), "This profile has no samples.");

  std::string deep;
  for (int depth = 0; depth < 20000; ++depth) deep += fmt::format("f{};", depth % 150);
  browser_->Open(PageOf({PageProfile({{deep, 1}})}));
  EXPECT_THAT(DetailsAfter("i ArrowDown"), StartsWith("f49 (app) · 100.00%"));
  EXPECT_THAT(Rows("3"), EndsWith("|50 more…"));
}

TEST_F(HtmlPage, ALargeTreeIsThinnedAndSaysSoButKeepsItsHeavyFramesAndItsRows) {
  PageSamples stacks = {{"main;serve;hot", 800}};
  for (int i = 0; i < 200; ++i) stacks.emplace_back(fmt::format("main;serve;f{};lock;wait", i), 1);
  browser_->Open(PageOf({PageProfile(stacks)}, {}, {.most_frames = 30}));
  EXPECT_THAT(TextOf("warnings"), HasSubstr("[omitted] stands for the lightest frames of 200 samples"));
  EXPECT_THAT(Rows("3, 0, 1"), HasSubstr("|hot 80.00% 80.00%|lock 20.00% 0.00%|wait 20.00% 20.00%|f"));
  EXPECT_THAT(DetailsAfter("ArrowDown ArrowDown ArrowDown"), StartsWith("hot (app) · 80.00%"));
  EXPECT_THAT(DetailsAfter("ArrowRight"), StartsWith("[omitted] · 20.00%"));
  EXPECT_THAT(DetailsAfter("ArrowDown"), StartsWith("wait (app) · 20.00%"));
  EXPECT_EQ(Search("f199"), "1 match in the table, none in the graph");
}

TEST(Html, TakesNoMemoryForTheFramesThatItOmits) {
  SKIP_LARGE_INPUT_IN_GUEST();
  // Three million frames, of which almost no two stacks share any.
  constexpr uint32_t kStacks = 30'000, kDepth = 100;
  PageSamples functions;
  for (int i = 0; i < 100; ++i) functions.emplace_back(fmt::format("f{}", i), 1);
  Profile profile = PageProfile(functions);
  Profile::Event& event = profile.events[0];
  std::minstd_rand random(1);
  for (uint32_t stack = 0; stack < kStacks; ++stack) {
    event.stacks.push_back(
        {event.stacks[0].context, static_cast<uint32_t>(event.frames.size()), kDepth, 1, 1});
    for (uint32_t depth = 0; depth < kDepth; ++depth)
      event.frames.push_back(event.frames[random() % functions.size()]);
  }
  const std::vector<Profile> profiles = {profile};
  const CostCap cap(100);
  EXPECT_LT(PageOf(profiles, {}, {.most_frames = 30'000}).size(), 1'000'000U);
}

TEST(Html, ForbidsEverythingButItsOwnScriptAndStyle) {
  const std::string page = PageOf({SmallPageProfile()});
  EXPECT_THAT(page, HasSubstr("default-src 'none'"));
  for (const char* word : {"unsafe-", "http:", "https:", "innerHTML"})
    EXPECT_EQ(page.find(word), std::string::npos) << word;
}

}  // namespace
}  // namespace ptop
