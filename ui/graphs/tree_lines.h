#pragma once

#include <cstdint>
#include <vector>

#include "hists/trees/call_tree.h"
#include "ui/draw/line.h"
#include "ui/graphs/folds.h"

namespace ptop {

// One frame of a call tree, where it is not folded away. A run of frames with no branch and no loss of
// weight stands under one head, which has the figure and folds them all.
struct TreeLine {
  uint32_t node = 0;
  int level = 0;
  int head = 0;     // The index of its run's first line.
  int parent = -1;  // That of the head one level up.
  uint64_t fold_id = 0;
  bool is_head = false;
  bool folds = false;
  bool open = false;
};

struct TreeLayout {
  uint32_t top = 0;   // The node whose children are the first level.
  uint64_t salt = 0;  // Tells this tree's folds from those of other trees.
  Folds::State state;
  bool opens_the_obvious = false;  // The heaviest branch starts open, as do those with no sibling.
};

std::vector<TreeLine> LayOutTree(const CallTree& tree, const TreeLayout& layout, const Folds& folds);

// For a saved file, where nothing is shortened.
inline constexpr int kEndlessWidth = 1 << 20;

// `+ 60.00% parse`, indented by its level and by `margin`.
Line DrawTreeLine(const CallTree& tree, const TreeLine& line, const CallGraphStyle& style, int margin,
                  int width);

bool IsKernelFrame(const Names& names, FrameId frame);

}  // namespace ptop
