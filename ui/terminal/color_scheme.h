#pragma once

#include <optional>

namespace ptop {

// The terminal's numbers for two colours; -1 is its own.
struct ColorPair {
  short foreground = -1;
  short background = -1;
};

// The colours that the user has chosen in place of ptop's, under perf's names for them.
struct ColorScheme {
  std::optional<ColorPair> top;     // Shares from 5%.
  std::optional<ColorPair> medium;  // From 0.5%.
  std::optional<ColorPair> normal;
  std::optional<ColorPair> selected;
  std::optional<ColorPair> root;  // The title and the bar of keys.
};

}  // namespace ptop
