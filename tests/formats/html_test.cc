#include "formats/html.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "tests/formats/browser.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

// Stacks are written from the root, with `;` between frames.
Profile PageProfile(const std::vector<std::pair<std::string, uint64_t>>& stacks,
                    const std::string& program = "app") {
  auto names = std::make_shared<Names>();
  Profile::Event event{.description = {.name = "cpu-clock", .unit = Unit::kCpuNanoseconds}};
  const ModuleId module = names->Intern(Module{.name = program});
  const ContextId context = names->Intern(Context{.comm = names->Intern(program)});
  for (const auto& [text, samples] : stacks) {
    const std::vector<std::string_view> frames = Split(text, ';');
    event.stacks.push_back({context, static_cast<uint32_t>(event.frames.size()),
                            static_cast<uint32_t>(frames.size()), samples, samples * 1'000'000});
    for (auto name = frames.rbegin(); name != frames.rend(); ++name) {
      event.frames.push_back(names->Intern(Frame{names->Intern(Function{module, names->Intern(*name)})}));
    }
  }
  return {.names = names, .events = {event}, .duration_nanos = 10'000'000'000};
}

Profile SmallPageProfile() {
  return PageProfile({{"main;parse;parse;copy", 5000},
                      {"main;parse", 1000},
                      {"main;render;copy", 2500},
                      {"main;idle", 1500}});
}

// One test does much, as each starts a browser.
class HtmlPage : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_TOOL("chromium");
    browser_.emplace();
  }
  void TearDown() override {
    if (!browser_) return;
    EXPECT_EQ(browser_->TakeErrors(), "");
  }

  std::string TextOf(const std::string& id) {
    return browser_->Evaluate("document.getElementById('" + id + "').textContent");
  }
  std::string DetailsAfter(const std::string& keys) {
    browser_->Press(keys);
    return TextOf("details");
  }
  // These cells of each row.
  std::string Rows(const std::string& columns) {
    return browser_->Evaluate("[...document.querySelectorAll('tbody tr')].map(row => [" + columns +
                              "].map(at => row.cells[at].textContent).join(' ').trim()).join('|')");
  }
  // At a fraction of the graph's width.
  std::string HueAt(double across, int depth) {
    return browser_->Evaluate(
        fmt::format("(canvas => (([r, , b]) => r > b + 40 ? 'red' : b > r + 40 ? 'blue' : 'grey')"
                    "(canvas.getContext('2d').getImageData(canvas.width * {}, {}, 1, "
                    "1).data))(document.querySelector('canvas'))",
                    across, 19 * depth + 7));
  }

  void CheckGraphByKeyboardAndMouse() {
    using testing::StartsWith;
    EXPECT_THAT(DetailsAfter("ArrowDown ArrowDown"),
                StartsWith("parse (app) · 60.00%, 6 s, 6,000 samples; self 10.00%"));
    EXPECT_THAT(DetailsAfter("ArrowRight Enter"), StartsWith("render"));
    const double top =
        std::stod(browser_->Evaluate("document.querySelector('canvas').getBoundingClientRect().top"));
    browser_->Click(1200, top + 3 * 19 + 10);
    EXPECT_THAT(TextOf("tooltip"), StartsWith("copy (app)\n25.00%"));
    browser_->Screenshot("zoomed");
    EXPECT_THAT(DetailsAfter("Backspace"), StartsWith("render"));
    EXPECT_THAT(DetailsAfter("Escape"), StartsWith("app · 100.00%"));
    EXPECT_THAT(DetailsAfter("i ArrowDown"), StartsWith("copy (app) · 75.00%"));
    EXPECT_THAT(DetailsAfter("ArrowDown ArrowRight"), StartsWith("render (app) · 25.00%"));
    browser_->Press("i");
  }

  void CheckSearch() {
    browser_->Press("/");
    browser_->Type("/PARSE|copy/");
    EXPECT_EQ(TextOf("matched"), "85.00% matched");
    EXPECT_EQ(Rows("3"), "copy|parse");
    EXPECT_THAT(DetailsAfter("Enter"), testing::StartsWith("parse"));
    browser_->Press("t");
    browser_->Screenshot("search-dark");
    browser_->Press("t Escape");
    EXPECT_EQ(TextOf("matched"), "");
  }

  void CheckTable() {
    EXPECT_EQ(
        Rows("3, 0, 1"),
        "main 100.00% 0.00%|copy 75.00% 75.00%|parse 60.00% 10.00%|render 25.00% 0.00%|idle 15.00% 15.00%");
    browser_->Press("Tab Tab Enter");
    EXPECT_THAT(Rows("3"), testing::StartsWith("copy|idle|parse"));
    browser_->Press("Tab Tab Tab Tab ArrowDown ArrowDown ArrowRight End ArrowUp ArrowUp ArrowRight");
    EXPECT_THAT(Rows("3, 0"),
                testing::HasSubstr("parse 60.00%|called by|main 60.00%|calls|parse 50.00%|copy 50.00%|"));
    browser_->Screenshot("table");
    browser_->Press("ArrowLeft ArrowLeft ArrowLeft ArrowLeft ArrowLeft");
    EXPECT_THAT(Rows("3"), testing::Not(testing::HasSubstr("calls")));
  }

  std::optional<Browser> browser_;
};

TEST_F(HtmlPage, ZoomsSearchesInvertsSortsAndOpensRows) {
  browser_->Open(ToHtml(SmallPageProfile(), {"small"}));
  EXPECT_EQ(TextOf("summary"), "cpu-clock · 10,000 samples in 10 s · total 10 s");
  CheckGraphByKeyboardAndMouse();
  CheckSearch();
  CheckTable();
}

TEST_F(HtmlPage, ColoursOnlyChangesThatAreLargerThanNoise) {
  const Profile before = PageProfile({{"main;parse;parse;copy", 4000},
                                      {"main;parse", 1000},
                                      {"main;render;copy", 3000},
                                      {"main;idle", 1490},
                                      {"main;gone", 510}},
                                     "old-build");
  browser_->Open(ToHtml(SmallPageProfile(), {"change", &before}));
  EXPECT_EQ(HueAt(0.5, 2) + HueAt(0.8, 2) + HueAt(0.99, 2) + HueAt(0.5, 1), "redbluegreygrey");
  EXPECT_THAT(Rows("5, 2"), testing::AllOf(testing::HasSubstr("parse ▲ +10.00 (+100 ms/s)"),
                                           testing::HasSubstr("idle +0.10 (+1 ms/s)"),
                                           testing::EndsWith("gone ▼ −5.10 (−51 ms/s)")));
  browser_->Screenshot("change");
}

TEST_F(HtmlPage, KeepsHostileNamesAsTextAndShowsEmptyAndVeryDeepProfiles) {
  const std::string hostile = "</script><img src=x onerror=\"document.title='owned'\"><!--<script>\\";
  browser_->Open(ToHtml(PageProfile({{hostile, 2}, {"bad\xff\x1b", 1}}, hostile), {hostile}));
  browser_->Press("ArrowDown Enter");
  EXPECT_EQ(Rows("3"), hostile + "|bad\\xff\\x1b");
  EXPECT_EQ(TextOf("title"), hostile);
  EXPECT_EQ(browser_->Evaluate("document.images.length + ' ' + document.scripts.length"), "0 2");

  browser_->Open(ToHtml(Profile{.names = std::make_shared<Names>()}, {"empty"}));
  browser_->Press("ArrowDown i n Enter Tab");
  EXPECT_EQ(TextOf("warnings"), "This profile has no samples.");

  std::string deep;
  for (int depth = 0; depth < 20000; ++depth) deep += fmt::format("f{};", depth % 150);
  browser_->Open(ToHtml(PageProfile({{deep, 1}}), {"deep"}));
  EXPECT_THAT(DetailsAfter("i ArrowDown"), testing::StartsWith("f49 (app) · 100.00%"));
  EXPECT_THAT(Rows("3"), testing::EndsWith("|50 more…"));
}

TEST_F(HtmlPage, ALargeTreeIsThinnedAndSaysSoButKeepsItsHeavyFramesAndItsRows) {
  std::vector<std::pair<std::string, uint64_t>> stacks = {{"main;serve;hot", 800}};
  for (int i = 0; i < 200; ++i) stacks.emplace_back(fmt::format("main;serve;f{};lock;wait", i), 1);
  browser_->Open(ToHtml(PageProfile(stacks), {.title = "large", .most_frames = 30}));
  EXPECT_THAT(TextOf("warnings"),
              testing::HasSubstr("[omitted] stands for the lightest frames of 200 samples"));
  EXPECT_THAT(Rows("3, 0, 1"),
              testing::HasSubstr("|hot 80.00% 80.00%|lock 20.00% 0.00%|wait 20.00% 20.00%|f"));
  EXPECT_THAT(DetailsAfter("ArrowDown ArrowDown ArrowDown"), testing::StartsWith("hot (app) · 80.00%"));
  EXPECT_THAT(DetailsAfter("ArrowRight"), testing::StartsWith("[omitted] · 20.00%"));
  EXPECT_THAT(DetailsAfter("ArrowDown"), testing::StartsWith("wait (app) · 20.00%"));
}

TEST(Html, PairsEventsThatDifferOnlyInModifiers) {
  Profile before = SmallPageProfile();
  before.events[0].description.name = "cpu-clock:u";
  before.events.push_back({.description = {.name = "page-faults"}});
  EXPECT_NE(ToHtml(SmallPageProfile(), {"change", &before}).find(R"("old_seconds":10.0)"), std::string::npos);
}

TEST(Html, ForbidsEverythingButItsOwnScriptAndStyle) {
  const std::string page = ToHtml(SmallPageProfile(), {"small"});
  EXPECT_THAT(page, testing::HasSubstr("default-src 'none'"));
  for (const char* word : {"unsafe-", "http:", "https:", "innerHTML"})
    EXPECT_EQ(page.find(word), std::string::npos) << word;
}

}  // namespace
}  // namespace ptop
