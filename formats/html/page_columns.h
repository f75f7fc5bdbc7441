#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include <fmt/format.h>

namespace ptop {

// As in stacks.js.
enum PageFigure : uint8_t { kPagePeriod, kPageSamples, kPageOldPeriod, kPageOldSamples };
using PageFigures = std::array<uint64_t, 4>;

inline void AddPageFigures(const PageFigures& figures, PageFigures& sum) {
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += figures[i];
}

// One number for each item, with commas between them. As one string, a long list takes a few bytes a number
// to write, and the page parses it only when its event is shown.
template <typename Items, typename NumberOf>
std::string PageColumn(const Items& items, NumberOf number_of) {
  std::string text;
  for (const auto& item : items) {
    if (!text.empty()) text += ',';
    text += fmt::format_int(number_of(item)).c_str();
  }
  return text;
}

// A column for each figure.
template <typename Items, typename Item>
std::vector<std::string> PageFigureColumns(const Items& items, PageFigures Item::*figures,
                                           bool with_baseline) {
  std::vector<std::string> columns(with_baseline ? 4 : 2);
  for (size_t i = 0; i < columns.size(); ++i)
    columns[i] = PageColumn(items, [&](const Item& item) { return (item.*figures)[i]; });
  return columns;
}

}  // namespace ptop
