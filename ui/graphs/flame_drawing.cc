#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "ui/draw/figures.h"
#include "ui/draw/short_name.h"
#include "ui/graphs/flame_screen.h"
#include "ui/graphs/tree_lines.h"

namespace ptop {
namespace {

constexpr double kSavedMinPercent = 0.01;

Ink ChangedFrameInk(const Change& change) {
  const double size = std::abs(change.of_total);
  const int shade = size >= 20 ? 3 : size >= 5 ? 2 : size >= 1 ? 1 : 0;
  return Shade(change.grew() ? Ink::kHotterFrame : Ink::kColderFrame, shade);
}

}  // namespace

Ink FlameScreen::InkOf(uint32_t node, bool above_zoom) {
  if (node == selected_) return Ink::kSelected;
  const std::string& label = graph_.Label(node);
  if (node != 0 && MatchesSearch(label, search_)) return Ink::kMatch;
  const size_t shade = std::hash<std::string>()(label);
  if (node == 0 || above_zoom) return Ink::kNeutralFrame;
  if (model_.table().has_baseline) {
    return graph_[node].change.significant ? ChangedFrameInk(graph_[node].change)
                                           : Shade(Ink::kNeutralFrame, shade);
  }
  const FrameId frame = graph_[node].frame;
  if (frame == kTruncatedFrame || frame == kPrunedFrame) return Ink::kNeutralFrame;
  return Shade(IsKernelFrame(*graph_.tree().names, frame) ? Ink::kKernelFrame : Ink::kUserFrame, shade);
}

Line FlameScreen::DrawBox(const FlameGraph::Box& box, bool above_zoom) {
  const CallTree::Node& node = graph_[box.node];
  // The mark says what the colour does, for a terminal that has none.
  Line line(!node.change.significant ? "▏" : node.change.grew() ? "▲" : "▼");
  if (box.width > 2) line.Add(ShortName(graph_.Label(box.node), box.width - 1));
  const CallTree& tree = graph_.tree();
  const Line share(tree.amount_unit ? " " + TreeFigureText(tree, node.period)
                                    : fmt::format(" {:.1f}%", PercentOf(node.period, tree.total_period)));
  if (line.width() + share.width() < box.width) line.Add(share);
  return line.PadTo(box.width).Paint(InkOf(box.node, above_zoom));
}

Lines FlameScreen::Draw(Size size) {
  width_ = std::max(size.width, 1);
  Load();
  if (!(graph_[0].period > 0)) return {Line(), Line(" There are no samples to draw.", Ink::kDim)};
  const int depth = static_cast<int>(graph_.levels().size());
  const int selected_depth = graph_.DepthOf(selected_);
  // What the selection calls is in sight too.
  top_ = ScrollTo(std::min(selected_depth + size.height / 3, depth - 1), top_, size.height, depth);
  top_ = ScrollTo(selected_depth, top_, size.height, depth);
  const int zoom_depth = graph_.DepthOf(zoom_);
  Lines lines;
  for (int y = top_; y < std::min(depth, top_ + size.height); ++y) {
    Line& line = lines.emplace_back();
    const FlameGraph::Level& level = graph_.levels()[y];
    for (const FlameGraph::Box& box : level.boxes) line.Overlay(box.x, DrawBox(box, y < zoom_depth));
    for (const FlameGraph::Box& dust : level.dust)
      line.Overlay(dust.x, Line().Repeat(U'·', dust.width, Ink::kDim));
  }
  return lines;
}

Line FlameScreen::Footnote(int width) {
  const std::optional<FunctionRef> function = SelectedFunction();
  const CallTree& tree = graph_.tree();
  Line line;
  if (!search_.empty()) {
    double matched = 0;
    for (const uint32_t node : *matches_) matched += graph_[node].period;
    line.Add(fmt::format("/{}: {}", search_, TreeFigureText(tree, matched)), Ink::kMatch).Add("  ");
  }
  const CallTree::Node& node = graph_[selected_];
  line.Add(TreeFigureText(tree, node.period), Ink::kStrong);
  if (!inverted_) line.Add(fmt::format(" (self {})", TreeFigureText(tree, node.self_period)));
  if (model_.table().has_baseline) line.Add("  ").Add(MarkedAmounts(node.change, tree.unit));
  line.Add("  ");
  return line.Add(function ? function->Description(width - line.width()) : graph_.Label(selected_));
}

std::string FlameScreen::Text() {
  Load();
  Fetch(kSavedMinPercent * zoom_percent_ / 100);
  Load();
  Folds all_open;
  all_open.SetAll(true);
  std::string text = fmt::format("{} {}\n", ShareText(zoom_percent_), graph_.Label(zoom_));
  for (const TreeLine& line : LayOutTree(graph_.tree(), {.top = zoom_, .state = all_open.top()}, all_open)) {
    text += DrawTreeLine(graph_.tree(), line, CallGraphStyle(), 0, kEndlessWidth).Text() + '\n';
  }
  return text;
}

}  // namespace ptop
