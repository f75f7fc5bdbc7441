#include "ui/annotate/jump_arrows.h"

#include <algorithm>

namespace ptop {
namespace {

using Jump = JumpArrows::Jump;

constexpr size_t kMostLanes = 4;

int FirstLine(const Jump& jump) { return std::min(jump.from, jump.to); }
int LastLine(const Jump& jump) { return std::max(jump.from, jump.to); }

// The first of a lane's jumps that does not end before the line.
std::vector<Jump>::const_iterator JumpReaching(const std::vector<Jump>& lane, int line) {
  return std::partition_point(lane.begin(), lane.end(),
                              [line](const Jump& jump) { return LastLine(jump) < line; });
}

void DrawArrow(const Jump& jump, int line, int x, Ink ink, Line& gutter) {
  if (line < FirstLine(jump) || line > LastLine(jump)) return;
  if (line != jump.from && line != jump.to) {
    if (gutter.cells()[x].glyph == ' ' || ink != Ink::kDim) gutter.Overlay(x, Line("│", ink));
    return;
  }
  Line arm(line == FirstLine(jump) ? "┌" : "└", ink);
  arm.Repeat(U'─', gutter.width() - x - 2, ink).Add(line == jump.to ? "→" : "─", ink);
  gutter.Overlay(x, arm);
}

}  // namespace

JumpArrows::JumpArrows(std::vector<Jump> jumps) {
  std::stable_sort(jumps.begin(), jumps.end(), [](const Jump& a, const Jump& b) {
    return std::abs(a.to - a.from) < std::abs(b.to - b.from);
  });
  for (const Jump& jump : jumps) {
    for (size_t index = 0; index < kMostLanes; ++index) {
      if (index == lanes_.size()) lanes_.emplace_back();
      std::vector<Jump>& lane = lanes_[index];
      const auto next = JumpReaching(lane, FirstLine(jump));
      if (next != lane.end() && FirstLine(*next) <= LastLine(jump)) continue;
      lane.insert(next, jump);
      break;
    }
  }
}

Line JumpArrows::Gutter(int line, const Jump* selected) const {
  Line gutter;
  gutter.PadTo(width());
  int selected_x = 0;
  for (size_t index = 0; index < lanes_.size(); ++index) {
    const std::vector<Jump>& lane = lanes_[index];
    const int x = static_cast<int>(lanes_.size() - index);
    if (const auto jump = JumpReaching(lane, line); jump != lane.end()) {
      DrawArrow(*jump, line, x, Ink::kDim, gutter);
      if (selected != nullptr && jump->from == selected->from) selected_x = x;
    }
  }
  if (selected != nullptr && width() > 0) DrawArrow(*selected, line, selected_x, Ink::kWarning, gutter);
  return gutter;
}

}  // namespace ptop
