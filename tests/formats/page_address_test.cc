#include "tests/formats/page_rig.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

using testing::StartsWith;

std::string TwoEventPage() {
  return PageOf(
      {SmallPageProfile(), PageProfile({{"main;load;copy", 30}, {"main;grow", 10}}, "app", "page-faults")});
}

constexpr const char* kShownEvent = "document.getElementById('event').value";
constexpr const char* kChooseSecondEvent =
    "(list => (list.selectedIndex = 1, list.dispatchEvent(new "
    "Event('change'))))(document.getElementById('event'))";

TEST_F(HtmlPage, ALinkAndBackShowTheSameView) {
  browser_->Open(TwoEventPage());
  browser_->Evaluate(kChooseSecondEvent);
  browser_->Press("i ArrowDown ArrowDown Enter");
  Search("lo");
  browser_->Type("ad");
  const auto view = [] {
    return browser_->Evaluate(kShownEvent) + "|" +
           browser_->Evaluate("document.getElementById('invert').getAttribute('aria-pressed')") + "|" +
           browser_->Evaluate("document.getElementById('search').value") + "|" +
           TextOf("details").substr(0, 20);
  };
  const std::string link = browser_->Evaluate("location.href");
  EXPECT_THAT(view(), StartsWith("page-faults|true|load|load (app) · 75.00%"));

  // The letters of a search are one step.
  for (const char* earlier : {"page-faults|true||load", "page-faults|true||app", "page-faults|false||app",
                              "cpu-clock|false||app"}) {
    GoBack();
    EXPECT_THAT(view(), StartsWith(earlier));
  }
  EXPECT_THAT(Rows("3"), StartsWith("main|copy|parse"));

  browser_->Visit(link);
  EXPECT_THAT(view(), StartsWith("page-faults|true|load|load (app) · 75.00%"));
  EXPECT_EQ(Rows("3"), "load");
}

TEST_F(HtmlPage, TheSelectorNamesTheEventWhoseFiguresAreShownAfterReloadOrLeaving) {
  browser_->Open(TwoEventPage());
  browser_->Evaluate(kChooseSecondEvent);
  const auto shows_faults = [] {
    return browser_->Evaluate(std::string("document.body.dataset.old ?? ") + kShownEvent) == "page-faults" &&
           TextOf("summary").starts_with("40 samples");
  };
  browser_->Evaluate("(document.body.dataset.old = 1, location.reload())");
  EXPECT_TRUE(Eventually(shows_faults));
  browser_->Visit("about:blank");
  browser_->Evaluate("history.back()");
  EXPECT_TRUE(Eventually(shows_faults));
}

TEST_F(HtmlPage, ALinkFitsAPageThatWasWrittenAgainAndABadOneShowsWhatItCan) {
  browser_->Open(PageOf({SmallPageProfile()}));
  browser_->Press("ArrowDown ArrowDown ArrowRight Enter");
  const std::string zoomed = browser_->Evaluate("location.hash");
  browser_->Open(PageOf({PageProfile({{"start", 1}, {"main;render", 2}, {"main;parse", 1}})}), zoomed);
  EXPECT_THAT(TextOf("details"), StartsWith("render (app) · 50.00%"));
  browser_->Open(PageOf({PageProfile({{"main;parse", 1}})}),
                 zoomed + "&event=none&time=9-x&open=99&invert=%");
  EXPECT_THAT(TextOf("details"), StartsWith("main (app) · 100.00%"));
}

}  // namespace
}  // namespace ptop
