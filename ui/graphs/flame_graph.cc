#include "ui/graphs/flame_graph.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>

#include "ui/view/screen.h"

namespace ptop {

FlameGraph::FlameGraph(CallTree tree) : tree_(std::move(tree)) {
  if (tree_.nodes.empty()) tree_.nodes.emplace_back();
}

const std::string& FlameGraph::Label(uint32_t node) {
  static const std::string top = "all";
  if (node == 0) return top;
  const auto [label, is_new] = labels_.try_emplace(tree_.nodes[node].frame);
  if (is_new) label->second = tree_.Label(tree_.nodes[node]);
  return label->second;
}

std::optional<uint32_t> FlameGraph::NodeWithPath(uint64_t path) const {
  for (uint32_t node = 0; node < tree_.nodes.size(); ++node) {
    if (tree_.nodes[node].path == path) return node;
  }
  return std::nullopt;
}

int FlameGraph::DepthOf(uint32_t node) const {
  int depth = 0;
  for (; node != 0; node = tree_.nodes[node].parent) ++depth;
  return depth;
}

void FlameGraph::AddChildren(const Box& box, double cells_per_period, Level& level) {
  const CallTree::Node& parent = tree_.nodes[box.node];
  std::vector<uint32_t> wide;
  for (const uint32_t child : parent.children) {
    if (tree_.nodes[child].period * cells_per_period >= 1) wide.push_back(child);
  }
  std::sort(wide.begin(), wide.end(), [this](uint32_t a, uint32_t b) {
    return std::tie(Label(a), tree_.nodes[a].path) < std::tie(Label(b), tree_.nodes[b].path);
  });
  // The box's own width was rounded, and its children share what it really has.
  const auto column = [&](double period) {
    return box.x + std::min(static_cast<int>(std::lround(box.width * period / parent.period)), box.width);
  };
  double before = 0;
  for (const uint32_t child : wide) {
    const int x = column(before);
    before += tree_.nodes[child].period;
    if (column(before) > x) level.boxes.push_back({child, x, column(before) - x});
  }
  const int dust = column(parent.period - parent.self_period) - column(before);
  if (dust > 0) level.dust.push_back({box.node, column(before), dust});
}

void FlameGraph::LayOut(uint32_t zoom, int width) {
  levels_.assign(DepthOf(zoom) + 1, {});
  uint32_t above = zoom;
  for (auto level = levels_.rbegin(); level != levels_.rend(); ++level, above = tree_.nodes[above].parent) {
    level->boxes = {{above, 0, width}};
  }
  if (!(tree_.nodes[zoom].period > 0)) return;
  while (true) {
    Level next;
    for (const Box& box : levels_.back().boxes) AddChildren(box, width / tree_.nodes[zoom].period, next);
    if (next.boxes.empty() && next.dust.empty()) return;
    levels_.push_back(std::move(next));
  }
}

const FlameGraph::Box* FlameGraph::BoxOf(uint32_t node) const {
  const size_t depth = DepthOf(node);
  if (depth >= levels_.size()) return nullptr;
  for (const Box& box : levels_[depth].boxes) {
    if (box.node == node) return &box;
  }
  return nullptr;
}

std::vector<uint32_t> FlameGraph::Search(const std::string& text) {
  absl::flat_hash_map<FrameId, bool> verdicts;
  std::vector<uint32_t> matches;
  std::vector<uint32_t> pending = tree_.nodes.front().children;
  while (!pending.empty()) {
    const uint32_t index = pending.back();
    pending.pop_back();
    const CallTree::Node& node = tree_.nodes[index];
    const auto [verdict, is_new] = verdicts.try_emplace(node.frame);
    if (is_new) verdict->second = MatchesSearch(Label(index), text);
    if (verdict->second) {
      matches.push_back(index);
    } else {
      pending.insert(pending.end(), node.children.begin(), node.children.end());
    }
  }
  std::stable_sort(matches.begin(), matches.end(),
                   [this](uint32_t a, uint32_t b) { return tree_.nodes[a].period > tree_.nodes[b].period; });
  return matches;
}

std::optional<uint32_t> FlameGraph::HeaviestNodeOf(uint64_t function, const Query& query) const {
  std::optional<uint32_t> best;
  for (uint32_t index = 1; index < tree_.nodes.size(); ++index) {
    const CallTree::Node& node = tree_.nodes[index];
    if (best && node.period <= tree_.nodes[*best].period) continue;
    if (FunctionValue(*tree_.names, node.frame, query) == function) best = index;
  }
  return best;
}

}  // namespace ptop
