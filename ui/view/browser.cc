#include "ui/view/browser.h"

#include <algorithm>

#include "ui/draw/short_name.h"
#include "ui/view/header.h"

namespace ptop {
namespace {

// The least height at which each part is worth its lines.
constexpr int kHeightForBar = 3;
constexpr int kHeightForCounts = 6;
constexpr int kHeightForBreadcrumb = 7;
constexpr int kHeightForNotices = 9;
constexpr int kHeightForFootnote = 10;
constexpr int kHeightForTimeline = 14;

constexpr int kMenuTitleWidth = 50;

// Closes the dialog before its action runs.
template <typename Dialog>
void PressInDialog(std::optional<Dialog>& dialog, Key key) {
  const DialogAnswer answer = dialog->Press(key);
  if (answer.closes) dialog.reset();
  if (answer.action) answer.action();
}

}  // namespace

Lines Browser::DrawHeader(Size size) {
  Lines lines;
  const auto add = [&](int least_height, Line line) {
    if (size.height >= least_height && line.width() > 0) lines.push_back(std::move(line));
  };
  add(2, TitleLine(model_, screen().Title(), size.width, true));
  timeline_band_ = {};
  if (model_.timeline() != nullptr && size.height >= kHeightForTimeline) {
    const Lines strip = timeline_.Draw(size, screen());
    timeline_band_ = {static_cast<int>(lines.size()), static_cast<int>(strip.size())};
    lines.insert(lines.end(), strip.begin(), strip.end());
  }
  add(kHeightForCounts, CountsLine(model_, size.width));
  add(kHeightForNotices, NoticeLine(model_, size.width));
  add(kHeightForFootnote, EventTabs(model_, size.width));
  if (screen().IsNarrowed())
    add(kHeightForBreadcrumb, Breadcrumb(model_.query(), size.width, opened_.empty()));
  return lines;
}

Lines Browser::Draw(Size size) {
  if (size.width < 1 || size.height < 1) return {};
  Lines lines = DrawHeader(size);
  const bool has_bar = size.height >= kHeightForBar;
  const bool has_footnote = size.height >= kHeightForFootnote;
  const int screen_end = size.height - (has_bar ? 1 : 0) - (has_footnote ? 1 : 0);
  screen_band_ = {static_cast<int>(lines.size()), screen_end - static_cast<int>(lines.size())};
  for (Line& line : screen().Draw({size.width, screen_band_.height})) lines.push_back(std::move(line));
  lines.resize(screen_end);
  if (has_footnote) lines.push_back(Line(" ").Add(screen().Footnote(size.width - 1)));
  bar_band_ = {size.height - 1, has_bar ? 1 : 0};
  if (has_bar) lines.push_back(bar_.Draw(AllKeys(), size.width));
  if (prompt_) lines.back() = prompt_->Draw(size.width);
  if (!model_.message().empty()) {
    const Lines message = Line(model_.message(), Ink::kBadge).Wrap(size.width - 2);
    const int end = size.height - (has_footnote ? 1 : 0);
    const int count = std::min(static_cast<int>(message.size()), end);
    for (int i = 0; i < count; ++i) {
      lines[end - count + i] = Line(" ", Ink::kBadge).Add(message[i]).PadTo(size.width, Ink::kBadge);
    }
  }
  if (menu_) menu_->DrawOver(lines, size);
  for (Line& line : lines) line.Clip(size.width);
  return lines;
}

void Browser::Press(Key key) {
  if (key.code == 0) return;
  model_.Say("");
  Dispatch(key);
  if (std::exchange(closes_screens_, false)) opened_.clear();
}

void Browser::Dispatch(Key key) {
  if (menu_) return PressInDialog(menu_, key);
  if (prompt_) {
    // The rows that a filter has left can be walked at once.
    const bool moves = key.code == kKeyUp || key.code == kKeyDown;
    PressInDialog(prompt_, moves ? Key{kKeyEnter} : key);
    if (!moves) return;
  }
  if (key.code == kKeyClick) return Click(key.x, key.y);
  for (const Binding& binding : AllKeys()) {
    if (std::find(binding.keys.begin(), binding.keys.end(), key.code) != binding.keys.end())
      return binding.action();
  }
}

void Browser::Click(int x, int y) {
  if (bar_band_.Holds(y)) return Dispatch({bar_.KeyAt(x)});
  if (timeline_band_.Holds(y)) return timeline_.Click(x);
  if (screen_band_.Holds(y)) screen().Click(x, y - screen_band_.y);
}

void Browser::Open(std::unique_ptr<Screen> screen) { opened_.push_back(std::move(screen)); }

void Browser::ShowRow(const FunctionRef& function) {
  if (list_.Select(function)) {
    // The screen that asked is still running, so it is closed once the key has been dealt with.
    closes_screens_ = true;
    return;
  }
  const bool may_lack_self = !model_.query().children && model_.has_stacks();
  model_.Say(fmt::format(
      "{} has no row in the list{}.", function.name,
      may_lack_self ? "; in Children mode (S) callers have rows too" : " as it is sorted and filtered"));
}

void Browser::Back() {
  if (opened_.empty()) {
    quits_ = true;
  } else {
    opened_.pop_back();
  }
}

void Browser::Escape() {
  if (screen().StepBack()) return;
  if (!opened_.empty()) return Back();
  Ask(Menu{.title = "Quit ptop?",
           .items = {{"y", "Quit", [this] { quits_ = true; }, 'y'}, {"n", "Stay", nullptr, 'n'}}});
}

void Browser::OfferActions() {
  const std::optional<FunctionRef> function = screen().SelectedFunction();
  Menu menu{.title = function ? ShortName(function->name, kMenuTitleWidth) : "Actions"};
  Bindings keys = AllKeys();
  std::stable_partition(keys.begin(), keys.end(),
                        [](const Binding& binding) { return !binding.bar_label.empty(); });
  for (const Binding& binding : keys) {
    const int key = binding.keys.front();
    if (binding.in_menu) menu.items.push_back({KeyName(key), std::string(binding.help), binding.action, key});
  }
  Ask(std::move(menu));
}

}  // namespace ptop
