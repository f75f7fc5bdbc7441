#include "ui/view/dialogs.h"

#include <algorithm>

namespace ptop {
namespace {

constexpr size_t kMaxPromptBytes = 1024;

bool ContinuesCharacter(char byte) { return (byte & 0xc0) == 0x80; }

void EraseLastCharacter(std::string& text) {
  while (!text.empty() && ContinuesCharacter(text.back())) text.pop_back();
  if (!text.empty()) text.pop_back();
}

}  // namespace

DialogAnswer MenuBox::Choose(int item) const {
  if (item < 0 || item >= static_cast<int>(menu_.items.size())) return {.closes = true};
  return {.closes = true, .action = menu_.items[item].action};
}

DialogAnswer MenuBox::Press(Key key) {
  const std::pair<int, int> moves[] = {{kKeyUp, -1},
                                       {kKeyDown, 1},
                                       {kKeyWheelUp, -1},
                                       {kKeyWheelDown, 1},
                                       {kKeyPageUp, -inside_.height},
                                       {kKeyPageDown, inside_.height},
                                       {kKeyHome, -kFarthestMove},
                                       {kKeyEnd, kFarthestMove}};
  for (const auto& [code, lines] : moves) {
    if (key.code == code) cursor_ = MoveWithin(cursor_, lines, menu_.items.size());
  }
  if (key.code == kKeyEnter || key.code == kKeyRight) return Choose(cursor_);
  if (key.code == kKeyClick) {
    const bool inside =
        key.x >= x_ && key.x < x_ + inside_.width && key.y >= y_ && key.y < y_ + inside_.height;
    return Choose(inside ? top_ + key.y - y_ : -1);
  }
  for (const MenuItem& item : menu_.items) {
    if (item.key == key.code) return {.closes = true, .action = item.action};
  }
  return {.closes = key.code == kKeyEscape || key.code == kKeyLeft || key.code == 'q'};
}

void MenuBox::DrawOver(Lines& screen, Size size) {
  int key_width = 0;
  int text_width = TextWidth(menu_.title);
  for (const MenuItem& item : menu_.items) {
    key_width = std::max(key_width, TextWidth(item.key_name));
    text_width = std::max(text_width, TextWidth(item.text));
  }
  const int count = static_cast<int>(menu_.items.size());
  inside_ = {std::min(key_width + text_width + 4, size.width - 2), std::min(count, size.height - 2)};
  if (inside_.width < 1 || inside_.height < 1) return;
  x_ = (size.width - inside_.width) / 2;
  y_ = (size.height - inside_.height) / 2;
  top_ = ScrollTo(cursor_, top_, inside_.height, count);

  const auto edge = [this](const char* left, const char* right) {
    return Line(left, Ink::kAccent).Repeat(U'─', inside_.width, Ink::kAccent).Add(right, Ink::kAccent);
  };
  const Line title = Line(" " + menu_.title + " ", Ink::kStrong).Clip(inside_.width - 1);
  screen[y_ - 1].Overlay(x_ - 1, edge("┌", "┐").Overlay(2, title));
  for (int y = 0; y < inside_.height; ++y) {
    const MenuItem& item = menu_.items[top_ + y];
    Line text(" ");
    text.AddRight(item.key_name, key_width, Ink::kAccent).Add("  ").Add(item.text);
    text.Clip(inside_.width).PadTo(inside_.width);
    if (top_ + y == cursor_) text.Paint(Ink::kSelected);
    screen[y_ + y].Overlay(x_ - 1, Line("│", Ink::kAccent).Add(text).Add("│", Ink::kAccent));
  }
  screen[y_ + inside_.height].Overlay(x_ - 1, edge("└", top_ + inside_.height < count ? "↓" : "┘"));
}

DialogAnswer PromptLine::Press(Key key) {
  std::string& text = prompt_.text;
  if (key.code == kKeyEnter) {
    if (!prompt_.on_enter) return {.closes = true};
    return {.closes = true, .action = [on_enter = prompt_.on_enter, text] { on_enter(text); }};
  }
  if (key.code == kKeyEscape) return {.closes = true, .action = prompt_.on_cancel};
  const std::string before = text;
  if (key.code == kKeyEraseLine) {
    text.clear();
  } else if (key.code == kKeyBackspace) {
    EraseLastCharacter(text);
  } else if (key.code >= ' ' && key.code <= 0xff && text.size() < kMaxPromptBytes) {
    text += static_cast<char>(key.code);
  }
  if (text != before && prompt_.on_edit) prompt_.on_edit(text);
  return {};
}

Line PromptLine::Draw(int width) const {
  Line line(Line(prompt_.label + ": ", Ink::kStrong).Clip(width / 2));
  std::string_view tail = prompt_.text;
  while (!tail.empty() && (ContinuesCharacter(tail.front()) || line.width() + TextWidth(tail) >= width)) {
    tail.remove_prefix(1);
  }
  line.Add(tail).Add(" ", Ink::kSelected);
  const Line hint("Enter accepts, Esc cancels ", Ink::kDim);
  if (line.width() + hint.width() < width) line.PadTo(width - hint.width()).Add(hint);
  return line;
}

}  // namespace ptop
