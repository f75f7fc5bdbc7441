#include "ui/draw/line.h"

#include <fmt/format.h>

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "base/safe_text.h"
#include "base/utf8.h"

namespace ptop {
namespace {

// ncurses goes by the C library's widths, so those come first. Where the host has no locale to hold them,
// fmt's padding tells the wide characters from the others.
int CellsOfCharacter(char32_t character) {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (utf8 == nullptr) {
    std::string bytes;
    AppendUtf8(character, bytes);
    return fmt::formatted_size("{:2}", bytes) == bytes.size() ? 2 : 1;
  }
  const locale_t previous = uselocale(utf8);
  const int cells = wcwidth(static_cast<wchar_t>(character));
  uselocale(previous);
  return cells;
}

bool IsPlainAscii(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char byte) { return byte >= ' ' && byte <= '~'; });
}

}  // namespace

Line& Line::Add(std::string_view text, Ink ink) {
  if (!IsPlainAscii(text)) {
    AddWideText(SafeText(text), ink);
    return *this;
  }
  const size_t start = cells_.size();
  cells_.resize(start + text.size());
  for (size_t i = 0; i < text.size(); ++i) cells_[start + i] = {static_cast<char32_t>(text[i]), ink};
  return *this;
}

void Line::AddWideText(std::string_view text, Ink ink) {
  while (const std::optional<char32_t> character = TakeUtf8(text)) {
    const int cells = CellsOfCharacter(*character);
    if (cells < 1) {
      Add(fmt::format("\\u{:04x}", static_cast<uint32_t>(*character)), ink);
      continue;
    }
    cells_.push_back({*character, ink});
    if (cells > 1) cells_.push_back({0, ink});
  }
}

Line& Line::Add(const Line& other) {
  cells_.insert(cells_.end(), other.cells_.begin(), other.cells_.end());
  return *this;
}

Line& Line::Repeat(char32_t glyph, int count, Ink ink) {
  if (count > 0) cells_.insert(cells_.end(), count, {glyph, ink});
  return *this;
}

Line& Line::AddLeft(std::string_view text, int cells, Ink ink) {
  const int end = width() + std::max(cells, 0);
  return Add(text, ink).Clip(end).PadTo(end, ink);
}

Line& Line::AddRight(std::string_view text, int cells, Ink ink) {
  return Repeat(' ', cells - TextWidth(text), ink).Add(text, ink);
}

void Line::SplitAt(int x) {
  if (x > 0 && x < width() && cells_[x].glyph == 0) cells_[x - 1].glyph = cells_[x].glyph = ' ';
}

Line& Line::Clip(int cells) {
  cells = std::max(cells, 0);
  if (width() <= cells) return *this;
  const bool loses_text =
      std::any_of(cells_.begin() + cells, cells_.end(), [](ScreenCell cell) { return cell.glyph != ' '; });
  if (loses_text) SplitAt(cells - 1);
  cells_.resize(cells);
  if (loses_text && cells > 0) cells_.back().glyph = U'…';
  return *this;
}

Line& Line::Paint(Ink ink) {
  for (ScreenCell& cell : cells_) cell.ink = ink;
  return *this;
}

Line& Line::Overlay(int x, const Line& other) {
  x = std::max(x, 0);
  PadTo(x + other.width());
  SplitAt(x);
  SplitAt(x + other.width());
  std::copy(other.cells_.begin(), other.cells_.end(), cells_.begin() + x);
  return *this;
}

Lines Line::Wrap(int cells) const {
  cells = std::max(cells, 2);
  Lines pieces;
  int start = 0;
  do {
    int end = std::min(start + cells, width());
    if (end < width()) {
      int space = end;
      while (space > start + cells / 2 && cells_[space - 1].glyph != ' ') --space;
      if (cells_[space - 1].glyph == ' ') end = space;
      if (cells_[end].glyph == 0) --end;
    }
    pieces.emplace_back().cells_.assign(cells_.begin() + start, cells_.begin() + end);
    start = end;
  } while (start < width());
  return pieces;
}

std::string Line::Text() const {
  std::string text;
  for (const ScreenCell cell : cells_) {
    if (cell.glyph != 0) AppendUtf8(cell.glyph, text);
  }
  text.erase(text.find_last_not_of(' ') + 1);
  return text;
}

int TextWidth(std::string_view text) {
  return IsPlainAscii(text) ? static_cast<int>(text.size()) : Line(text).width();
}

std::string TextOf(const Lines& lines) {
  std::string text;
  for (const Line& line : lines) text += line.Text() + '\n';
  return text;
}

char AsciiFor(char32_t glyph) {
  constexpr std::u32string_view kDrawn = U"…━╸─│├└┌┐┘┼┬┴▏▁▂▃▄▅▆▇█›·↑↓→←▲▼▸Δ";
  constexpr std::string_view kTyped = "~#+-||`,.'+++|_.-=+*##>.^v><^v>d";
  static_assert(kDrawn.size() == kTyped.size());
  if (glyph >= ' ' && glyph <= '~') return static_cast<char>(glyph);
  const size_t index = kDrawn.find(glyph);
  return index == std::u32string_view::npos ? '?' : kTyped[index];
}

}  // namespace ptop
