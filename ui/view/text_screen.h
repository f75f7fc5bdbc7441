#pragma once

#include <string>

#include "ui/view/screen.h"

namespace ptop {

// A page to read: help, notes or details. Long lines wrap.
class TextScreen : public Screen {
 public:
  TextScreen(std::string title, Lines lines) : title_(std::move(title)), lines_(std::move(lines)) {}

  std::string Title() const override { return title_; }
  bool IsPage() const override { return true; }
  Lines Draw(Size size) override;
  Bindings Keys() override { return {}; }
  void MoveBy(int lines) override { top_ = MoveWithin(top_, lines, last_top_ + 1); }
  void Click(int /*x*/, int /*y*/) override {}
  Line Footnote(int /*width*/) override { return Line(top_ < last_top_ ? "↓ more" : "", Ink::kAccent); }
  std::string Text() override { return TextOf(lines_); }

 private:
  std::string title_;
  Lines lines_;
  int top_ = 0;
  int last_top_ = 0;
};

// Appends `text`, wrapped, with a margin at each side.
void AddParagraph(const Line& text, int width, Lines& lines);
// A line of the details page.
Line DetailLine(std::string_view label, std::string_view text);

}  // namespace ptop
