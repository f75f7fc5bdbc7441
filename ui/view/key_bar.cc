#include "ui/view/key_bar.h"

#include <fmt/format.h>

#include <algorithm>

namespace ptop {
namespace {

constexpr int kHelpKeysWidth = 14;

Line ButtonOf(const Binding& binding) {
  return Line(KeyName(binding.keys.front()), Ink::kKeyName)
      .Add(fmt::format(" {}  ", binding.bar_label), Ink::kKeyBar);
}

}  // namespace

std::string KeyName(int code) {
  constexpr std::pair<int, const char*> kNames[] = {
      {kKeyTab, "Tab"},     {kKeyBackTab, "Shift-Tab"}, {kKeyEnter, "Enter"},
      {kKeyEscape, "Esc"},  {kKeyBackspace, "Bksp"},    {kKeyUp, "Up"},
      {kKeyDown, "Down"},   {kKeyLeft, "Left"},         {kKeyRight, "Right"},
      {kKeyPageUp, "PgUp"}, {kKeyPageDown, "PgDn"},     {kKeyHome, "Home"},
      {kKeyEnd, "End"},     {kKeyRedraw, "Ctrl-L"},     {' ', "Space"}};
  for (const auto& [known, name] : kNames) {
    if (code == known) return name;
  }
  return code > kKeyF0 ? fmt::format("F{}", code - kKeyF0) : std::string(1, static_cast<char>(code));
}

Line HelpLine(const Binding& binding) {
  std::string names;
  for (const int key : binding.keys) names += (names.empty() ? "" : " ") + KeyName(key);
  return Line().AddRight(names, kHelpKeysWidth, Ink::kAccent).Add("  ").Add(binding.help);
}

Line KeyBar::Draw(const Bindings& bindings, int width) {
  std::vector<const Binding*> shown;
  for (const Binding& binding : bindings) {
    if (!binding.bar_label.empty()) shown.push_back(&binding);
  }
  std::stable_sort(shown.begin(), shown.end(),
                   [](const Binding* a, const Binding* b) { return a->bar_rank < b->bar_rank; });
  size_t fitting = 0;
  for (int used = 0; fitting < shown.size(); ++fitting) {
    used += ButtonOf(*shown[fitting]).width();
    if (used > width + 2) break;
  }
  shown.resize(fitting);
  // The way out is never dropped, and stands last.
  std::stable_partition(shown.begin(), shown.end(),
                        [](const Binding* binding) { return binding->bar_rank >= 0; });

  Line bar;
  buttons_.clear();
  for (const Binding* binding : shown) {
    buttons_.push_back({bar.Add(ButtonOf(*binding)).width(), binding->keys.front()});
  }
  return bar.PadTo(width, Ink::kKeyBar);
}

int KeyBar::KeyAt(int x) const {
  for (const Button& button : buttons_) {
    if (x < button.end) return button.key;
  }
  return 0;
}

}  // namespace ptop
