#include <fmt/format.h>

#include "tests/formats/page_rig.h"

namespace ptop {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kLongPageName = "storage::BlockCache<Key, Value>::lookup_or_insert";
constexpr const char* kShowsAllOfFirstName =
    R"((name => name.clientWidth >= 180 && name.scrollWidth <= name.clientWidth &&
    name.scrollHeight <= name.clientHeight && name.getBoundingClientRect().right <= innerWidth)(
    document.querySelector('td.name span')))";

// `render` and its copying have become faster, and the rest has not changed but for noise.
std::string FasterRenderPage() {
  PageSamples before = {
      {"main;parse;copy", 4000}, {"main;render;copy", 3000}, {"main;render", 2000}, {"main;gone", 500}};
  PageSamples after = {
      {"main;parse;copy", 4010}, {"main;render;copy", 1000}, {"main;render", 1000}, {"main;fresh", 300}};
  for (int i = 0; i < 150; ++i) {
    before.emplace_back(fmt::format("main;{}{}", kLongPageName, i), 4);
    after.emplace_back(before.back().first, 5);
  }
  Profile old_run = PageProfile(before, "old-build"), new_run = PageProfile(after);
  old_run.provenance.span = new_run.provenance.span = Provenance::Span::kRun;
  old_run.provenance.name = "/home/someone/before.pb.gz";
  return ComparisonPageOf(old_run, new_run);
}

TEST_F(HtmlPage, AComparisonLeadsWithTheTotalNamesItsBaselineAndOpensOnTheLargestChange) {
  const std::string page = FasterRenderPage();
  EXPECT_EQ(page.find("someone"), std::string::npos);
  browser_->Open(page);
  EXPECT_THAT(TextOf("lead"), HasSubstr("10.1 s → 7.1 s, -30%"));
  EXPECT_THAT(TextOf("about"), HasSubstr("Baseline: before.pb.gz (old-build)"));
  EXPECT_THAT(
      Rows("5, 3"),
      StartsWith("copy ▼ −1.99 s (−28%)|render ▼ −1 s (−50%)|gone ▼ −500 ms (gone)|fresh ▲ +300 ms (new)|"));
  EXPECT_EQ(Search("gone"), "1 match in the table, none in the graph");
}

TEST_F(HtmlPage, TheGraphAndTheTableAgreeOnWhatIsSignificant) {
  browser_->Open(FasterRenderPage());
  Search("/^(parse|render|fresh)$/");
  EXPECT_EQ(Rows("5, 2"), "render ▼ −3 s (−60%)|fresh ▲ +300 ms (new)|parse +10 ms (+0%)");
  browser_->Press("Escape");
  // The frames of parse, render and fresh; then the copying of the first two, of which only one moved.
  EXPECT_EQ(HueAt(0.3, 2) + HueAt(0.7, 2) + HueAt(0.87, 2), "greybluered");
  EXPECT_EQ(HueAt(0.3, 3) + HueAt(0.62, 3), "greyblue");
  // Inverted, colours are those of Self: copy, and its callers parse and render.
  browser_->Press("i");
  EXPECT_EQ(HueAt(0.3, 1) + HueAt(0.3, 2) + HueAt(0.62, 2), "bluegreyblue");
}

TEST_F(HtmlPage, NamesStayReadableInNarrowWindows) {
  const PageSamples stacks = {{std::string("main;") + kLongPageName, 1}};
  for (const std::string& page : {FasterRenderPage(), PageOf({PageProfile(stacks)})}) {
    browser_->Open(page, "#search=lookup");
    for (const int width : {1400, 900, 390}) {
      browser_->Resize(width, 800);
      browser_->Settle();
      browser_->Screenshot(fmt::format("{}-{}", TextOf("lead").empty() ? "plain" : "comparison", width));
      EXPECT_EQ(browser_->Evaluate(kShowsAllOfFirstName), "true") << width;
      EXPECT_EQ(browser_->Evaluate("document.documentElement.scrollWidth <= innerWidth"), "true") << width;
    }
  }
}

TEST(Html, PairsEventsThatDifferOnlyInModifiers) {
  Profile before = SmallPageProfile();
  before.events[0].description.name = "cpu-clock:u";
  before.events.push_back({.description = {.name = "page-faults"}});
  EXPECT_THAT(ComparisonPageOf(before, SmallPageProfile()), HasSubstr(R"("old_seconds":10.0)"));
}

}  // namespace
}  // namespace ptop
