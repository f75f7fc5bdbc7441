#include <fmt/format.h>

#include "tests/formats/page_rig.h"

namespace ptop {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

Profile PageProfileAt(int64_t start_millis, int64_t millis, const PageSamples& stacks,
                      const std::string& program = "app") {
  Profile profile = PageProfile(stacks, program);
  // Since a boot, so that the page counts from zero in any time zone.
  profile.start_epoch_nanos = (1000 + start_millis) * static_cast<int64_t>(kNanosPerMilli);
  profile.duration_nanos = millis * kNanosPerMilli;
  return profile;
}

// Four seconds of steady work, with a spike from 2.0 s to 2.2 s.
std::vector<Profile> SpikedPageProfiles() {
  return {PageProfileAt(0, 4000, {{"main;serve", 400}}),
          PageProfileAt(2000, 200, {{"main;collect;mark", 180}})};
}

TEST_F(HtmlPage, ADragSelectsASpikeForTheGraphTheTableAndTheAddress) {
  browser_->Open(PageOf(SpikedPageProfiles()));
  EXPECT_THAT(Rows("3, 0"), StartsWith("main 100.00%|serve 68.97%"));
  browser_->Drag(PointIn("bars", 0.5487, 20), PointIn("bars", 0.5012, 20));
  browser_->Screenshot("timeline");
  EXPECT_THAT(browser_->Evaluate("location.hash"), "#time=2-2.2");
  EXPECT_EQ(TextOf("summary"), "cpu-clock · 2.0 s to 2.2 s · 200 samples in 200 ms · total 200 ms");
  EXPECT_EQ(Rows("3, 0, 1"),
            "main 100.00% 0.00%|collect 90.00% 0.00%|mark 90.00% 90.00%|serve 10.00% 10.00%");
  browser_->Visit(browser_->Evaluate("location.href"));
  EXPECT_THAT(DetailsAfter("i ArrowDown"), StartsWith("mark (app) · 90.00%, 180 ms"));

  browser_->Click(PointIn("bars", 0.1, 20));
  EXPECT_THAT(TextOf("summary"), HasSubstr("580 samples"));
  GoBack();
  EXPECT_THAT(TextOf("summary"), HasSubstr("200 samples"));
}

TEST_F(HtmlPage, KeysMoveAndResizeTheSpan) {
  browser_->Open(PageOf(SpikedPageProfiles()));
  browser_->Evaluate("document.getElementById('timeline').focus()");
  browser_->Press("ArrowRight ArrowRight Shift+ArrowRight");
  EXPECT_THAT(TextOf("summary"), HasSubstr("0.2 s to 0.6 s"));
  EXPECT_EQ(Rows("3"), "main|serve");
  EXPECT_EQ(Search("mark"), "No match");
  browser_->Press("Escape Escape");
  EXPECT_THAT(TextOf("summary"), HasSubstr("580 samples"));
}

TEST_F(HtmlPage, ASpanOfAFilteredPageHasSharesOfAllThatRanThen) {
  std::vector<Profile> profiles = SpikedPageProfiles();
  profiles.push_back(PageProfileAt(2000, 200, {{"other", 600}}, "neighbour"));
  Query query;
  query.filter.comms = {"app"};
  browser_->Open(PageOf(profiles, query), "#time=2-2.2");
  EXPECT_THAT(Rows("3, 0"), StartsWith("main 25.00%|collect 22.50%"));
}

TEST_F(HtmlPage, AWaitCountsForTheCallThatBlocked) {
  Profile blocked = PageProfileAt(0, 1000, {{"main;read;schedule", 1000}});
  auto names = std::const_pointer_cast<Names>(blocked.names);
  Profile::Event& event = blocked.events[0];
  Context context = (*names)[event.stacks[0].context];
  context.wait.state = ThreadState::kBlocked;
  event.stacks[0].context = names->Intern(context);
  Function scheduler = names->FunctionOf(event.frames[0]);
  scheduler.level = Level::kKernel;
  event.frames[0] = names->Intern(Frame{names->Intern(scheduler)});
  std::vector<Profile> profiles = {blocked, PageProfileAt(1000, 3000, {{"main;work", 3000}})};
  for (Profile& profile : profiles)
    profile.events[0].description = {std::string(kWallEvent), Unit::kElapsedNanoseconds};

  const std::string page = PageOf(profiles);
  browser_->Open(page);
  EXPECT_THAT(Rows("3, 0, 1"),
              testing::AllOf(HasSubstr("read 25.00% 25.00%"), HasSubstr("schedule 25.00% 0.00%")));
  EXPECT_EQ(Search("[blocked]"), "1 match · 25.00%");
  browser_->Open(page, "#invert=1&time=0-2");
  EXPECT_THAT(Rows("3, 1"), HasSubstr("read 50.00%"));
  EXPECT_THAT(DetailsAfter("ArrowDown") + DetailsAfter("ArrowRight"), HasSubstr("read (app) · 50.00%"));
  EXPECT_THAT(TextOf("warnings"), HasSubstr("intervals of a second or more"));
}

TEST_F(HtmlPage, ALargeTimelineGetsLongerStepsAndAThinnedTreeStillAddsUp) {
  PageSamples stacks = {{"main;hot", 8000}};
  for (int i = 0; i < 100; ++i) stacks.emplace_back(fmt::format("main;f{};wait", i), 20);
  const std::string page = PageOf({PageProfileAt(0, 4000, stacks), PageProfileAt(0, 10, {{"main;hot", 1}})},
                                  {}, {.most_frames = 30, .most_cells = 100});
  EXPECT_NE(page.find(R"("step_seconds":0.2,)"), std::string::npos);
  browser_->Open(page, "#time=1-2");
  EXPECT_EQ(Rows("3, 0"), "main 100.00%|hot 80.00%|wait 20.00%|[omitted] 20.00%");
}

}  // namespace
}  // namespace ptop
