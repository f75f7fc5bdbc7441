#pragma once

#include "ui/draw/ink.h"
#include "ui/terminal/color_scheme.h"

namespace ptop {

struct Look {
  enum Effect { kNone = 0, kBold = 1, kReverse = 2, kUnderline = 4 };

  short foreground = -1;  // -1 is the terminal's own colour.
  short background = -1;
  int effects = kNone;
};

// Nothing tells whether the background is light or dark, so text on it has middle tones, and every other
// look sets both of its colours.
Look LookOf(Ink ink, int colors, const ColorScheme& scheme);

}  // namespace ptop
