#include "ui/view/text_screen.h"

#include <algorithm>

namespace ptop {

void AddParagraph(const Line& text, int width, Lines& lines) {
  for (const Line& piece : text.Wrap(width - 2)) lines.push_back(Line(" ").Add(piece));
}

Line DetailLine(std::string_view label, std::string_view text) {
  constexpr int kLabelWidth = 14;
  return Line(label, Ink::kAccent).PadTo(kLabelWidth).Add(" ").Add(text);
}

Lines TextScreen::Draw(Size size) {
  Lines page;
  for (const Line& line : lines_) AddParagraph(line, size.width, page);
  last_top_ = std::max(static_cast<int>(page.size()) - size.height, 0);
  top_ = std::min(top_, last_top_);
  page.erase(page.begin(), page.begin() + top_);
  return page;
}

}  // namespace ptop
