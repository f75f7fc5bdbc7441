#include <fmt/format.h>

#include <set>

#include "tests/formats/page_rig.h"

namespace ptop {
namespace {

using testing::StartsWith;

// Most of its functions are far narrower than a pixel.
Profile CrowdedPageProfile() {
  PageSamples stacks = {{"main;hot", 900'000}, {"main;hot;rare;rare;needle", 3}};
  for (int i = 0; i < 5000; ++i)
    stacks.emplace_back(fmt::format("main;f{:04};{}", i, i < 460 ? "needle" : "hay"), 20);
  return PageProfile(stacks);
}

TEST_F(HtmlPage, SearchCountsMatchesAndSaysWhenThereIsNone) {
  browser_->Open(PageOf({SmallPageProfile()}));
  EXPECT_EQ(Search("/PARSE|copy/"), "4 matches · 85.00%");
  EXPECT_EQ(Rows("3"), "copy|parse");
  EXPECT_THAT(DetailsAfter("Enter"), StartsWith("parse (app) · 60.00%"));
  EXPECT_THAT(DetailsAfter("N"), StartsWith("copy (app) · 25.00%"));
  EXPECT_EQ(TextOf("matched"), "4 of 4 · 85.00%");
  browser_->Press("t");
  browser_->Screenshot("search-dark");
  browser_->Press("t Escape");
  EXPECT_EQ(TextOf("matched"), "");
  EXPECT_EQ(Search("nothing"), "No match");
  EXPECT_EQ(Search("/(/"), "Not a regular expression");
}

TEST_F(HtmlPage, SearchReachesMatchesThatAreTooNarrowToDraw) {
  browser_->Open(PageOf({CrowdedPageProfile()}));
  EXPECT_EQ(Search("needle"), "461 matches · 0.92%");
  EXPECT_EQ(HueAt(0.95, 2), "purple") << "the grey box shows that it holds matches";
  EXPECT_THAT(DetailsAfter("Enter n n"), StartsWith("needle (app) · 0.00%, 20 ms"));
  EXPECT_EQ(TextOf("matched"), "3 of 461 · 0.92%");
  EXPECT_EQ(HueAt(0.5, 3), "purple");
  EXPECT_THAT(DetailsAfter("N N N"), StartsWith("needle (app) · 0.00%, 3 ms"));
  EXPECT_EQ(TextOf("matched"), "461 of 461 · 0.92%");
  GoBack();
  EXPECT_THAT(TextOf("details"), StartsWith("app")) << "stepping through matches is one step back";
}

TEST_F(HtmlPage, SearchVisitsEachFrameOfAnInvertedGraphOnce) {
  browser_->Open(
      PageOf({PageProfile({{"main;x;x;a", 100'000}, {"main;x;b;a", 20}, {"main;x;c", 3}, {"main;x", 1}})}),
      "#invert=1");
  EXPECT_THAT(Search("x"), StartsWith("5 matches"));
  std::multiset<std::string> callees;
  for (const char* keys : {"Enter", "n", "n", "n", "n"}) {
    EXPECT_THAT(DetailsAfter(keys), StartsWith("x (app)"));
    callees.insert(DetailsAfter("ArrowUp").substr(0, 2));
  }
  EXPECT_THAT(callees, testing::UnorderedElementsAre("a ", "x ", "b ", "c ", "ap"));
}

TEST_F(HtmlPage, SearchMatchesAnyNameAsThePageShowsIt) {
  browser_->Open(PageOf({PageProfile({{"main;grow*", 1},
                                      {"main;/a+(/", 1},
                                      {"main;/b+/", 1},
                                      {"main;two  blanks", 1},
                                      {"main;line", 4}})},
                        {.inline_frames = true}));
  for (const char* name : {"grow (inlined)", "grow (app, inlined)", "/a+(/", "two  blanks"})
    EXPECT_EQ(Search(name), "1 match · 12.50%") << name;
  EXPECT_EQ(browser_->Evaluate("document.querySelector('td.name').innerText"), "two  blanks");
  EXPECT_EQ(Search("line"), "1 match · 50.00%");
  EXPECT_EQ(Search("app"), "7 matches · 100.00%") << "the root, and all of the module";
}

TEST_F(HtmlPage, TheGreyBoxOpensEvenIfAllItsFramesAreEqual) {
  browser_->Open(PageOf({CrowdedPageProfile()}));
  browser_->Click(FrameAt(0.95, 2));
  EXPECT_THAT(TextOf("details"), StartsWith("f0000 (app)"));
  browser_->Screenshot("opened");
  browser_->MoveTo(FrameAt(0.99, 2));
  const std::string rest = TextOf("tooltip");
  ASSERT_THAT(rest, testing::ContainsRegex("^4,9[0-9][0-9] narrow frames"));
  browser_->Click(FrameAt(0.99, 2));
  browser_->Visit(browser_->Evaluate("location.href"));
  EXPECT_THAT(TextOf("details"), StartsWith(fmt::format("f{:04} (app)", 1000 - std::stoi(rest.substr(2)))));

  EXPECT_THAT(DetailsAfter("Backspace ArrowDown ArrowRight"), StartsWith("5,000 narrow frames · 10.00%"));
  EXPECT_THAT(DetailsAfter("Enter ArrowRight ArrowDown"), StartsWith("needle (app)"));
}

}  // namespace
}  // namespace ptop
