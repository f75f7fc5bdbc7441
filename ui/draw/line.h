#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ui/draw/ink.h"

namespace ptop {

struct ScreenCell {
  char32_t glyph = ' ';  // Zero in the right half of a wide character.
  Ink ink = Ink::kPlain;

  bool operator==(const ScreenCell&) const = default;
};

// A row of cells. All text reaches the terminal through here, where whatever does not print as one or two
// cells becomes an escape such as `\x1b`.
class Line {
 public:
  Line() = default;
  explicit Line(std::string_view text, Ink ink = Ink::kPlain) { Add(text, ink); }

  Line& Add(std::string_view text, Ink ink = Ink::kPlain);
  Line& Add(const Line& other);
  Line& Repeat(char32_t glyph, int count, Ink ink = Ink::kPlain);
  // Exactly `cells` wide.
  Line& AddLeft(std::string_view text, int cells, Ink ink = Ink::kPlain);
  // At least `cells` wide, since a cut number would be a wrong one.
  Line& AddRight(std::string_view text, int cells, Ink ink = Ink::kPlain);
  Line& PadTo(int cells, Ink ink = Ink::kPlain) { return Repeat(' ', cells - width(), ink); }
  // Cuts what is past `cells`, and marks the cut.
  Line& Clip(int cells);
  Line& Paint(Ink ink);
  // Replaces the cells from column `x` on.
  Line& Overlay(int x, const Line& other);
  Line& Highlight(int cells) { return PadTo(cells).Paint(Ink::kSelected); }

  // Pieces of at most `cells`, broken at spaces where there are any.
  std::vector<Line> Wrap(int cells) const;

  int width() const { return static_cast<int>(cells_.size()); }
  const std::vector<ScreenCell>& cells() const { return cells_; }
  std::string Text() const;  // UTF-8, without spaces at the end.

  bool operator==(const Line&) const = default;

 private:
  void AddWideText(std::string_view text, Ink ink);
  // Blanks a wide character that lies across the left edge of column `x`.
  void SplitAt(int x);

  std::vector<ScreenCell> cells_;
};

struct Size {
  int width = 0;
  int height = 0;

  bool operator==(const Size&) const = default;
};

// Top to bottom.
using Lines = std::vector<Line>;

int TextWidth(std::string_view text);
std::string TextOf(const Lines& lines);
// What stands in for a glyph on a terminal without Unicode.
char AsciiFor(char32_t glyph);

}  // namespace ptop
