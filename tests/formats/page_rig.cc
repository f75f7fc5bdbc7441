#include "tests/formats/page_rig.h"

#include <fmt/format.h>

#include <cstdlib>

#include "base/text.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

std::unique_ptr<ProfileStore> PageStoreOf(const std::vector<Profile>& profiles) {
  std::vector<EventDescription> events;
  for (const Profile& profile : profiles) AddNewEvents(profile, events);
  auto store = std::make_unique<ProfileStore>(
      events, StoreOptions{.memory_cap = kReportMemoryCap, .log_bytes = kReportLogBytes});
  for (const Profile& profile : profiles) {
    const int64_t start = profile.start_epoch_nanos;
    const TimeRange range = {start, start + static_cast<int64_t>(profile.duration_nanos)};
    store->Add(profile, {.range = start == 0 ? TimeRange() : range});
  }
  store->EndInterval(0);
  return store;
}

}  // namespace

Profile PageProfile(const PageSamples& stacks, const std::string& program, const std::string& event_name) {
  auto names = std::make_shared<Names>();
  Profile::Event event{
      .description = {.name = event_name, .unit = Unit::kCpuNanoseconds, .has_stacks = true}};
  const ModuleId module = names->Intern(Module{.name = program});
  const ContextId context = names->Intern(Context{.comm = names->Intern(program)});
  for (const auto& [text, samples] : stacks) {
    const std::vector<std::string_view> frames = Split(text, ';');
    event.stacks.push_back({context, static_cast<uint32_t>(event.frames.size()),
                            static_cast<uint32_t>(frames.size()), samples, samples * kNanosPerMilli});
    event.counts += {.samples = samples, .period = samples * kNanosPerMilli};
    for (auto name = frames.rbegin(); name != frames.rend(); ++name) {
      const bool inlined = name->ends_with('*');
      const StringId symbol = names->Intern(name->substr(0, name->size() - (inlined ? 1 : 0)));
      event.frames.push_back(
          names->Intern(Frame{names->Intern(Function{module, symbol, {}, 0, Level::kUser, inlined})}));
    }
  }
  Profile profile{.names = names, .events = {event}, .duration_nanos = 10 * kNanosPerSecond};
  profile.provenance.subject = program;
  return profile;
}

Profile SmallPageProfile() {
  return PageProfile({{"main;parse;parse;copy", 5000},
                      {"main;parse", 1000},
                      {"main;render;copy", 2500},
                      {"main;idle", 1500}});
}

std::string PageOf(const std::vector<Profile>& profiles, const Query& query, const PageOptions& options) {
  return ToHtml(*PageStoreOf(profiles), query, options);
}

std::string ComparisonPageOf(const Profile& before, const Profile& after) {
  const std::unique_ptr<ProfileStore> store = PageStoreOf({after});
  store->SetBaseline(std::make_shared<Profile>(before));
  return ToHtml(*store, {}, {.baseline = &before});
}

void HtmlPage::SetUp() {
  const char* wanted = std::getenv("PTOP_BROWSER");
  const bool firefox = wanted != nullptr && std::string_view(wanted) == "firefox";
  SKIP_WITHOUT_TOOL(firefox ? "firefox-esr" : "chromium");
  if (!browser_) browser_ = firefox ? StartFirefox() : StartChromium();
  browser_->Resize(1400, 800);
}

void HtmlPage::TearDown() {
  if (!browser_) return;
  EXPECT_EQ(browser_->TakeErrors(), "");
}

std::string HtmlPage::TextOf(const std::string& id) {
  return browser_->Evaluate("(found => found.hidden ? '' : found.textContent)(document.getElementById('" +
                            id + "'))");
}

std::string HtmlPage::DetailsAfter(const std::string& keys) {
  browser_->Press(keys);
  return TextOf("details");
}

std::string HtmlPage::Search(const std::string& text) {
  browser_->Evaluate("(search => (search.focus(), search.select()))(document.getElementById('search'))");
  browser_->Type(text);
  return TextOf("matched");
}

std::string HtmlPage::Rows(const std::string& columns) {
  return browser_->Evaluate("[...document.querySelectorAll('tbody tr')].map(row => [" + columns +
                            "].map(at => row.cells[at].textContent).join(' ').trim()).join('|')");
}

PagePoint HtmlPage::PointIn(const std::string& id, double across, double down) {
  const auto edge = [&id](const char* name) {
    return std::stod(browser_->Evaluate(
        fmt::format("document.getElementById('{}').getBoundingClientRect().{}", id, name)));
  };
  return {edge("left") + across * edge("width"), edge("top") + down};
}

std::string HtmlPage::HueAt(double across, int depth) {
  return browser_->Evaluate(
      fmt::format("(canvas => (([r, g, b]) => Math.min(r, b) > g + 40 ? 'purple' : r > b + 30 ? 'red' : b > "
                  "r + 30 ? 'blue' : 'grey')"
                  "(Array.from(canvas.getContext('2d').getImageData(canvas.width * {}, {}, 1, "
                  "1).data)))(document.getElementById('canvas'))",
                  across, 19 * depth + 19));
}

void HtmlPage::GoBack() {
  browser_->Evaluate(
      "new Promise(done => (window.addEventListener('popstate', done, {once: true}), history.back()))");
}

}  // namespace ptop
