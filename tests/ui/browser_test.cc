#include "ui/view/browser.h"

#include <gmock/gmock.h>

#include <random>

#include "base/clock.h"
#include "tests/support/paths.h"
#include "tests/ui/shop_profile.h"

namespace ptop {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr int64_t kViewMinute = 60 * kNanosPerSecond;

// A live source with an hour of past, of which minutes 50 to 52 are missing.
class ScriptedViewSource : public ProfileSource, private Timeline {
 public:
  explicit ScriptedViewSource(const Query& query) : query_(query) { Empty(); }

  ProfileStore& store() override { return *store_; }
  SourceState State() override { return {.title = "shop", .live = !selection}; }
  Status Refresh() override {
    store_->Add(next);
    store_->EndInterval(1);
    return OkStatus();
  }
  Timeline* timeline() override { return has_past ? this : nullptr; }

  Profile next = ShopProfile::Usual().profile();
  bool has_past = false;
  std::vector<TimelineMark> marks;
  std::optional<TimeRange> selection, held;

 private:
  const Needs& provided() const override {
    static const Needs needs{.stacks = true, .cgroups = true};
    return needs;
  }
  Status Provide(const SortKey& key) override { return Failure("no {}", key.Name()); }
  TimeRange Extent() override { return {0, 60 * kViewMinute}; }
  std::optional<TimeRange> Selection() override { return selection; }
  std::optional<TimeRange> Held() override { return held ? held : selection; }
  Status Select(std::optional<TimeRange> range) override {
    selection = range;
    Empty();
    return OkStatus();
  }
  std::vector<TimelineMark> Marks(TimeRange /*range*/) override { return marks; }
  int64_t GrainNanos() override { return kViewMinute / 6; }
  StatusOr<Past> PastOf(TimeRange /*range*/) override { return Failure("the past cannot be read"); }
  std::vector<std::optional<double>> Load(TimeRange range, size_t steps) override {
    std::vector<std::optional<double>> load;
    for (size_t step = 0; step < steps; ++step) {
      const int64_t minute =
          (range.begin_epoch_nanos + (range.end_epoch_nanos - range.begin_epoch_nanos) * step / steps) /
          kViewMinute;
      load.push_back(minute >= 50 && minute < 53 ? std::nullopt : std::optional<double>(minute < 50 ? 0 : 2));
    }
    return load;
  }

  void Empty() {
    store_.emplace(std::vector{next.events.front().description}, StoreOptions{.query = query_});
  }

  Query query_;
  std::optional<ProfileStore> store_;
};

class BrowserTest : public testing::Test {
 protected:
  ViewOptions Options() const {
    ViewOptions options{.columns = {.live = true, .children = true}, .save = {directory_.path()}};
    options.query.window = Window::kLastInterval;
    EXPECT_TRUE(ChooseColumns(options.columns, options.query).ok());
    return options;
  }

  void Feed(const ShopProfile& shop) {
    source_.next = shop.profile();
    ASSERT_TRUE(model_.Refresh().ok());
  }

  std::string Show(const std::vector<int>& keys = {}) {
    browser_.Draw({80, 24});
    for (const int key : keys) browser_.Press({key});
    return TextOf(browser_.Draw({80, 24}));
  }

  std::string Selected() {
    for (const Line& line : browser_.Draw({80, 24})) {
      if (line.width() > 0 && line.cells().front().ink == Ink::kSelected) return line.Text();
    }
    return "nothing";
  }

  TempDir directory_;
  ScriptedViewSource source_{Options().query};
  ViewModel model_{source_, Options()};
  Browser browser_{model_};
};

TEST_F(BrowserTest, TheSelectionStaysOnTopUntilMovedAndThenFollowsItsRow) {
  EXPECT_THAT(Show(), HasSubstr("Waiting for samples"));
  Feed(ShopProfile().Add(3, "one").Add(2, "two"));
  EXPECT_THAT(Selected(), HasSubstr("one"));
  Feed(ShopProfile().Add(3, "one").Add(4, "two"));
  EXPECT_THAT(Selected(), HasSubstr("two"));
  Show({kKeyDown});
  ShopProfile crowd;
  for (int row = 0; row < 1000; ++row) crowd.Add(2, "f" + std::to_string(row));
  Feed(crowd.Add(1, "one"));
  EXPECT_THAT(Selected(), HasSubstr("one"));
  Feed(ShopProfile().Add(9, "one").Add(4, "two"));
  EXPECT_THAT(Selected(), HasSubstr("one"));
  EXPECT_THAT(Show(), HasSubstr("two"));
}

TEST_F(BrowserTest, TheSelectionFollowsAFrameInATree) {
  Feed(ShopProfile().Add(3, "main;one").Add(2, "main;two"));
  Show({kKeyEnter, kKeyDown, kKeyDown});
  EXPECT_THAT(Selected(), HasSubstr("60.00% one"));
  Feed(ShopProfile().Add(1, "main;one").Add(4, "main;two"));
  EXPECT_THAT(Selected(), HasSubstr("20.00% one"));
}

TEST_F(BrowserTest, ARowUnderTheThresholdStillOpens) {
  Feed(ShopProfile().Add(999, "main;big").Add(1, "main;small"));
  EXPECT_THAT(Show({'E'}), ContainsRegex("100.00% main\n +99.90% big\n-.*small\n +- +0.10% main\n +small\n"));
}

TEST_F(BrowserTest, TheBaselineFlagsWhatChangedSince) {
  Feed(ShopProfile().Add(500, "main;one").Add(500, "main;two"));
  Show({'b'});
  Feed(ShopProfile().Add(700, "main;one").Add(300, "main;two"));
  EXPECT_THAT(Show(), ContainsRegex("70.00% +\\+200ms/s▲ +\\+40% +70.00% +\\+200ms/s▲[^\n]*one"));
  EXPECT_THAT(Show({'/', 't', 'w', kKeyEnter}), HasSubstr("Self 500 ms/s → 300 ms/s, -40%▼"));
  EXPECT_THAT(Show({kKeyEscape, 'g'}), ContainsRegex("▲one 70.0% +▼two 30.0%"));
  EXPECT_THAT(Show({'b'}), Not(HasSubstr("▲one")));
}

TEST_F(BrowserTest, AGivenBaselineOutlastsAMoveInTimeUntilItIsDropped) {
  source_.has_past = true;
  ViewOptions options = Options();
  options.baseline = std::make_shared<Profile>(ShopProfile().Add(500, "main;one").profile());
  source_.store().SetBaseline(options.baseline);
  ViewModel model(source_, options);
  model.SelectTime(TimeRange{0, kViewMinute});
  EXPECT_TRUE(model.table().has_baseline);
  model.ToggleBaseline();
  EXPECT_FALSE(model.table().has_baseline);
}

TEST_F(BrowserTest, OneSampleIsSingular) {
  Feed(ShopProfile().Add(1, "main"));
  EXPECT_THAT(Show(), HasSubstr(" 1 sample  0 lost"));
  EXPECT_THAT(Show({'v'}), HasSubstr("(1 sample)"));
}

TEST_F(BrowserTest, TheFilterMindsCaseOnlyAfterACapital) {
  Feed(ShopProfile().Add(3, "ReadPage").Add(2, "read_page").Add(1, "_ZN4disk9ReadBlockEv"));
  // Absolute and relative shares are filtered at different stages.
  for (const int key : {0, int{'F'}}) {
    EXPECT_THAT(Show({key, '/', 'r', 'e', kKeyEnter}), ContainsRegex("ReadPage\n.*read_page\n.*ReadBlock\n"));
    EXPECT_THAT(Show({'/', 'R', 'e', kKeyEnter}), ContainsRegex("ReadPage\n[^\n]*ReadBlock\n"));
  }
}

TEST_F(BrowserTest, TheHierarchyRanksBySelfOrByChildren) {
  Feed(ShopProfile::Usual());
  EXPECT_THAT(Show({'T'}), ContainsRegex("Children +Self[^\n]*Shared Object / Symbol"));
  EXPECT_THAT(Show({'S'}), ContainsRegex("\n Overhead[^\n]*Shared Object / Symbol"));
}

TEST_F(BrowserTest, FiltersAreNamedAndAnnotateSaysThatItIgnoresThem) {
  Feed(ShopProfile::Usual());
  EXPECT_THAT(Show({'a'}), Not(HasSubstr("do not apply")));
  Query query = model_.query();
  query.filter.comms = {"shop", "worker"};
  model_.SetQuery(query);
  EXPECT_THAT(Show(), HasSubstr("Zooms and filters do not apply here"));
  EXPECT_THAT(Show({'q'}), HasSubstr("all › --comms shop,worker"));
}

TEST_F(BrowserTest, TheTimelineShowsGapsAndItsKeysMoveTheWindow) {
  source_.has_past = true;
  Feed(ShopProfile::Usual());
  EXPECT_THAT(Show(), ContainsRegex("\n (▁)+(·)+(█)+\n.*peak 2.0 CPUs.* live ━\n"));
  const auto expect_window = [this](int key, double begin, double end) {
    Show({key});
    ASSERT_TRUE(source_.selection);
    EXPECT_EQ(source_.selection->begin_epoch_nanos, begin * kViewMinute);
    EXPECT_EQ(source_.selection->end_epoch_nanos, end * kViewMinute);
  };
  expect_window('[', 59, 60);
  expect_window('[', 58, 59);
  expect_window('}', 57.5, 59.5);
  EXPECT_THAT(Show(), HasSubstr(" 3450.00 +2m"));
  expect_window('[', 55.5, 57.5);
  expect_window('{', 56, 57);
  expect_window(']', 57, 58);
  Show({']', ']', ']'});
  EXPECT_FALSE(source_.selection);
  Show(std::vector<int>(20, '}'));
  expect_window('[', 0, 60);
  Show({'.'});
  EXPECT_FALSE(source_.selection);
  browser_.Press({kKeyClick, 1, 1});
  ASSERT_TRUE(source_.selection);
  EXPECT_EQ(source_.selection->end_epoch_nanos / kViewMinute, 45);
}

TEST_F(BrowserTest, TheTimelineShowsMarksAndAKeyGoesToThem) {
  source_.has_past = true;
  source_.marks = {{{48 * kViewMinute, 49 * kViewMinute}, "stall"},
                   {{55 * kViewMinute, 55 * kViewMinute + 1}, "stall"}};
  Feed(ShopProfile::Usual());
  EXPECT_THAT(Show(), ContainsRegex("\n {16}!{6} +! stall\n"));
  for (const size_t mark : {1, 0, 1}) {
    Show({'x'});
    EXPECT_EQ(source_.selection, source_.marks[mark].range);
  }
  EXPECT_THAT(Show({'o'}), HasSubstr("the past cannot be read"));
  EXPECT_THAT(Show({'l'}), HasSubstr("the past cannot be read"));
}

TEST_F(BrowserTest, TheTimelineAndTheTitleAgreeOnWhatIsHeld) {
  source_.has_past = true;
  source_.held = {58 * kViewMinute + kViewMinute / 2, 60 * kViewMinute};
  Feed(ShopProfile::Usual());
  EXPECT_THAT(Show({'w'}), ContainsRegex("^[^\n]*last 1m30s.* live 3510.00 \\+1m30s (━){8,9}\n"));
  EXPECT_THAT(Show({'['}), HasSubstr(" 3510.00 +1m30s"));
}

TEST_F(BrowserTest, TheHeaderAndAKeyGiveAmounts) {
  Feed(ShopProfile().Add(15, "main;one").Add(5, "main;two"));
  EXPECT_THAT(Show(), HasSubstr(" 0.02 CPUs  total 20.0ms in 1.00s  20 samples"));
  EXPECT_THAT(Show({'%', kKeyEnter}),
              ContainsRegex("20.0ms +0 [^\n]*main\n.*15.0ms one\n.*15.0ms +15.0ms [^\n]*one"));
  EXPECT_THAT(Show({'c'}), ContainsRegex("20.0ms main  \\(self 0\\).*5.00ms two"));
  EXPECT_THAT(Show({'q', '%'}), ContainsRegex("75.00% +75.00% [^\n]*one"));
}

TEST_F(BrowserTest, CallersThatOnlyPassTimeOnAreOneRowWhichOpens) {
  Feed(ShopProfile()
           .Add(600, "start;libc:init;main;serve;parse")
           .Add(395, "start;libc:init;main;serve")
           .Add(5, "start;libc:init;main;log"));
  EXPECT_THAT(
      Show(),
      ContainsRegex("Symbol\n\\+[^\n]*100.00%[^\n]*3 callers: start … main\n\\+[^\n]*99.50%[^\n]*serve\n"));
  EXPECT_THAT(Show({kKeyEnter}), ContainsRegex("… main\n[^\n]*start\n[^\n]*init\n[^\n]*main\n[^\n]*serve\n"));
  Show({kKeyDown, kKeyDown});
  EXPECT_THAT(Selected(), HasSubstr("[.] init"));
  EXPECT_THAT(Show({kKeyLeft, kKeyLeft}), Not(HasSubstr("[.] init")));
  EXPECT_THAT(Selected(), HasSubstr("3 callers"));
  Show({'g', kKeyDown, 'r'});
  EXPECT_THAT(Selected(), HasSubstr("[.] init"));
}

TEST_F(BrowserTest, CallersWhoseFiguresOnlyHappenToAgreeStayApart) {
  ShopProfile shop;
  for (const std::string root : {"a", "b", "c", "d", "e"})
    shop.Add(100, root + ";left").Add(100, root + ";right");
  Feed(shop);
  EXPECT_THAT(Show(), Not(HasSubstr("callers")));
}

TEST_F(BrowserTest, CallersFoldThoughOneOfThemIsSharedWithAnotherProgram) {
  Feed(ShopProfile().Add(990, "start;libc:init;main;work").Add(10, "other_start;libc:init;other"));
  EXPECT_THAT(Show(), HasSubstr("3 callers: init … main"));
}

TEST_F(BrowserTest, NamesakesShareARowAndAnnotateAsksWhich) {
  // Two instances of a generic Rust function.
  Feed(ShopProfile().Add(3, "_ZN3add17h0123456789abcdefE").Add(1, "_ZN3add17hfedcba9876543210E"));
  EXPECT_THAT(Selected(), ContainsRegex("100.00% +100.00% .* add$"));
  EXPECT_THAT(Show({'v'}), ContainsRegex("add::h0123.*75.00%.*add::hfedc.*25.00%"));
  EXPECT_THAT(Show({'q', 'a'}), ContainsRegex("75.00% +add::h0123.*25.00% +add::hfedc"));
  EXPECT_THAT(Show({kKeyDown, kKeyEnter}), ContainsRegex("\\[annotate\\].*add::hfedc"));
  EXPECT_THAT(Show({'q', 'V'}), ContainsRegex("75.00%[^\n]*add::h0123[^\n]*\n[^\n]*25.00%[^\n]*add::hfedc"));
}

TEST_F(BrowserTest, AnEmptyViewSuggestsTheNextStep) {
  EXPECT_THAT(Show(), HasSubstr("--wall"));
  Feed(ShopProfile().Add(1, "main"));
  EXPECT_THAT(Show({'U'}), HasSubstr("U shows it again"));
  Query query = Options().query;
  query.filter.comms = {"shpo"};
  model_.SetQuery(query);
  EXPECT_THAT(Show(), HasSubstr("--comms: nothing matches 'shpo'"));
}

TEST_F(BrowserTest, AnyKeysAtAnySizeGiveAScreenThatFits) {
  source_.has_past = true;
  std::vector<int> keys = {kKeyEnter,     kKeyEnter, kKeyEscape, kKeyEscape,
                           kKeyBackspace, kKeyTab,   kKeyDown,   kKeyDown};
  for (int key = kKeyUp; key <= kKeyWheelDown; ++key) keys.push_back(key);
  for (const char key : std::string_view("%acgvm!Pfwzb/sSiTnLKUF+eECdptukVHrq?[]{}.1")) keys.push_back(key);
  std::mt19937 random(5);
  for (int step = 0; step < 20'000; ++step) {
    if (step % 7 == 0)
      Feed(random() % 3 == 0 ? ShopProfile().Add(random() % 2 + 1, "main;other") : ShopProfile::Usual());
    // Filters pile up and would leave nothing to draw.
    if (step % 50 == 0) model_.SetQuery(Options().query);
    const Size size = {static_cast<int>(random() % 130) + 1, static_cast<int>(random() % 35) + 1};
    browser_.Press(
        {keys[random() % keys.size()], static_cast<int>(random() % 80), static_cast<int>(random() % 24)});
    if (random() % 3 == 0) continue;
    const Lines lines = browser_.Draw(size);
    ASSERT_EQ(static_cast<int>(lines.size()), size.height);
    for (const Line& line : lines) ASSERT_LE(line.width(), size.width);
  }
}

}  // namespace
}  // namespace ptop
