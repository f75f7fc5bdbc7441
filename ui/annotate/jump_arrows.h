#pragma once

#include <vector>

#include "ui/draw/line.h"

namespace ptop {

// Arrows from jumps to their targets, in a gutter beside the code. The shortest get the lanes, and the one
// that the cursor is on is always drawn.
class JumpArrows {
 public:
  struct Jump {
    int from = 0;  // Lines of the listing.
    int to = 0;
  };

  JumpArrows() = default;
  explicit JumpArrows(std::vector<Jump> jumps);

  int width() const { return lanes_.empty() ? 0 : static_cast<int>(lanes_.size()) + 2; }
  // `selected` may be null.
  Line Gutter(int line, const Jump* selected) const;

 private:
  // Innermost first. Those of one lane do not overlap, and are in order.
  std::vector<std::vector<Jump>> lanes_;
};

}  // namespace ptop
