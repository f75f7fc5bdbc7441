#include "formats/html/page_tree.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "formats/html/page_thinning.h"

namespace ptop {
namespace {

uint64_t PageEdge(uint32_t parent, uint32_t function) { return uint64_t{parent} << 32 | function; }

}  // namespace

PageTree::PageTree(uint32_t root, uint32_t marker, std::span<const PageStack> stacks, size_t most_frames)
    : marker_(marker), most_frames_(most_frames), nodes_{{.function = root}} {
  // A third each for the heavy frames, for their markers and for leaves.
  const std::vector<uint32_t> heavy_depths = HeavyDepths(stacks, most_frames, most_frames / 3);
  if (!heavy_depths.empty()) {
    AddThinned(stacks, heavy_depths);
    return;
  }
  for (const PageStack& stack : stacks) {
    const uint32_t node = Descend(stack.path, stack.path.size());
    AddPageFigures(stack.figures, nodes_[node].self);
  }
}

void PageTree::AddThinned(std::span<const PageStack> stacks, std::span<const uint32_t> heavy_depths) {
  struct LightStack {
    double share;
    uint32_t index;
    uint32_t heavy_caller;
  };
  const PageFigures whole = SumOfAll(stacks);
  std::vector<LightStack> light;
  for (uint32_t index = 0; index < stacks.size(); ++index) {
    const PageStack& stack = stacks[index];
    const uint32_t node = Descend(stack.path, heavy_depths[index]);
    if (heavy_depths[index] == stack.path.size()) {
      AddPageFigures(stack.figures, nodes_[node].self);
    } else {
      light.push_back({PageShareOf(stack.figures, whole), index, node});
    }
  }
  heavy_nodes_ = size();

  std::stable_sort(light.begin(), light.end(),
                   [](const auto& a, const auto& b) { return a.share > b.share; });
  const size_t room = most_frames_ - size();  // The rest is kept for one marker under each heavy frame.
  for (const LightStack& entry : light) {
    const PageStack& stack = stacks[entry.index];
    const auto fitting_child = [&](uint32_t parent, uint32_t function) {
      return size() < room ? Child(parent, function) : FindChild(parent, function);
    };
    std::optional<uint32_t> node;
    if (heavy_depths[entry.index] + 1 == stack.path.size())
      node = fitting_child(entry.heavy_caller, stack.path.leaf());
    if (node) {
      EndAt(*node, stack.path);
    } else {
      const uint32_t marker = Child(entry.heavy_caller, marker_);
      node = fitting_child(marker, stack.path.self()).value_or(marker);
      shortened_samples_ += stack.figures[kPageSamples];
    }
    AddPageFigures(stack.figures, nodes_[*node].self);
  }
}

uint32_t PageTree::Place(const PagePath& path) {
  if (!heavy_nodes_ && size() + path.size() <= most_frames_) return Descend(path, path.size());
  uint32_t node = 0;
  for (size_t depth = 0; depth < path.size(); ++depth) {
    const std::optional<uint32_t> child = FindChild(node, path[depth]);
    const bool is_leaf = depth + 1 == path.size();
    if (!child || (!is_leaf && *child >= heavy_nodes_.value_or(size()))) {
      const uint32_t marker = Child(node, marker_);
      return FindChild(marker, path.self()).value_or(marker);
    }
    node = *child;
  }
  return node;
}

std::optional<uint32_t> PageTree::FindChild(uint32_t parent, uint32_t function) const {
  const auto found = children_.find(PageEdge(parent, function));
  return found == children_.end() ? std::nullopt : std::optional(found->second);
}

uint32_t PageTree::Child(uint32_t parent, uint32_t function) {
  const auto [found, is_new] = children_.try_emplace(PageEdge(parent, function), size());
  if (is_new) nodes_.push_back({parent, function});
  return found->second;
}

uint32_t PageTree::Descend(const PagePath& path, size_t depth) {
  uint32_t node = 0;
  for (size_t at = 0; at < depth; ++at) node = Child(node, path[at]);
  return depth == path.size() ? EndAt(node, path) : node;
}

uint32_t PageTree::EndAt(uint32_t node, const PagePath& path) {
  nodes_[node].lifts[path.is_baseline ? 1 : 0] = path.lift;
  return node;
}

nlohmann::json PageTree::Json(bool with_baseline) const {
  nlohmann::json json;
  // How far back the parent is, which is mostly 1 and so short to write.
  json["up"] = PageColumn(nodes_, [this](const Node& node) { return &node - &nodes_[node.parent]; });
  json["func"] = PageColumn(nodes_, [](const Node& node) { return node.function; });
  const auto is_lifted = [](const Node& node) { return node.lifts[0] + node.lifts[1] != 0; };
  const size_t sides = std::none_of(nodes_.begin(), nodes_.end(), is_lifted) ? 0 : with_baseline ? 2 : 1;
  json["lifts"] = nlohmann::json::array();
  for (size_t side = 0; side < sides; ++side)
    json["lifts"].push_back(PageColumn(nodes_, [side](const Node& node) { return node.lifts[side]; }));
  json["self"] = PageFigureColumns(nodes_, &Node::self, with_baseline);
  return json;
}

}  // namespace ptop
