#include "ui/graphs/tree_lines.h"

#include <fmt/format.h>

#include <algorithm>

#include "ui/draw/figures.h"
#include "ui/draw/short_name.h"

namespace ptop {
namespace {

// Less than the last digit of a share.
constexpr double kUnseenLoss = 0.00005;

bool RunGoesOn(const CallTree& tree, uint32_t head, uint32_t node) {
  const std::vector<uint32_t>& children = tree.nodes[node].children;
  return children.size() == 1 &&
         tree.nodes[children.front()].period >= tree.nodes[head].period * (1 - kUnseenLoss);
}

Line TreeFigure(const CallTree& tree, const CallTree::Node& node, const CallGraphStyle& style) {
  const double share = PercentOf(node.period, tree.total_period);
  std::string text = BriefCount(style.value == CallGraphStyle::Value::kCount ? node.samples : node.period);
  if (tree.amount_unit) {
    text = TreeFigureText(tree, node.period);
  } else if (style.value == CallGraphStyle::Value::kPercent) {
    const bool fractal = style.drawing == CallGraphStyle::Drawing::kFractal;
    text = ShareText(fractal ? PercentOf(node.period, tree.nodes[node.parent].period) : share);
  }
  return Line().AddRight(text, kShareWidth, HeatInk(share));
}

}  // namespace

std::vector<TreeLine> LayOutTree(const CallTree& tree, const TreeLayout& layout, const Folds& folds) {
  struct Pending {
    uint32_t node;
    int parent;
    Folds::State parent_state;
  };
  std::vector<Pending> pending;
  const auto push_children = [&](uint32_t node, int parent, Folds::State state) {
    const std::vector<uint32_t>& children = tree.nodes[node].children;
    for (auto child = children.rbegin(); child != children.rend(); ++child)
      pending.push_back({*child, parent, state});
  };
  std::vector<TreeLine> lines;
  if (layout.top < tree.nodes.size()) push_children(layout.top, -1, layout.state);
  while (!pending.empty()) {
    const Pending next = pending.back();
    pending.pop_back();
    const CallTree::Node& head = tree.nodes[next.node];
    const uint64_t id = head.path + layout.salt;
    const bool obvious = lines.empty() || tree.nodes[head.parent].children.size() == 1;
    const Folds::State state = folds.Of(id, next.parent_state, obvious && layout.opens_the_obvious);
    TreeLine line{.node = next.node,
                  .level = next.parent < 0 ? 0 : lines[next.parent].level + 1,
                  .head = static_cast<int>(lines.size()),
                  .parent = next.parent,
                  .fold_id = id,
                  .is_head = true,
                  .folds = !head.children.empty(),
                  .open = state.open && !head.children.empty()};
    lines.push_back(line);
    if (!line.open) continue;
    line.is_head = false;
    while (RunGoesOn(tree, next.node, line.node)) {
      line.node = tree.nodes[line.node].children.front();
      lines.push_back(line);
    }
    push_children(line.node, line.head, state);
  }
  return lines;
}

bool IsKernelFrame(const Names& names, FrameId frame) {
  const Level level = names[names[frame].function].level;
  return level == Level::kKernel || level == Level::kGuestKernel;
}

Line DrawTreeLine(const CallTree& tree, const TreeLine& line, const CallGraphStyle& style, int margin,
                  int width) {
  const CallTree::Node& node = tree.nodes[line.node];
  Line text;
  text.PadTo(std::min(margin + 2 * line.level, width / 2));
  if (line.is_head) {
    text.Add(!line.folds ? "  " : line.open ? "- " : "+ ", Ink::kAccent).Add(TreeFigure(tree, node, style));
  } else {
    text.Repeat(' ', kShareWidth + 2);
  }
  const Line change =
      line.is_head && node.change.significant ? Line(" ").Add(MarkedChange(node.change, tree.unit)) : Line();
  text.Add(" ");
  const std::string name = ShortName(tree.Label(node), width - text.width() - change.width());
  return text.Add(name, IsKernelFrame(*tree.names, node.frame) ? Ink::kKernel : Ink::kPlain).Add(change);
}

}  // namespace ptop
