#pragma once

#include <absl/container/node_hash_map.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hists/trees/call_tree.h"

namespace ptop {

// A call tree laid out in boxes, with its top in the first row. Siblings stand in the order of their names,
// so that they keep their places while their weights change.
class FlameGraph {
 public:
  struct Box {
    uint32_t node = 0;
    int x = 0;
    int width = 0;
  };
  struct Level {
    std::vector<Box> boxes;  // Left to right.
    std::vector<Box> dust;   // Where a node's children are each narrower than a cell.
  };

  FlameGraph() = default;
  explicit FlameGraph(CallTree tree);

  const CallTree& tree() const { return tree_; }
  const CallTree::Node& operator[](uint32_t node) const { return tree_.nodes[node]; }
  const std::string& Label(uint32_t node);
  std::optional<uint32_t> NodeWithPath(uint64_t path) const;
  int DepthOf(uint32_t node) const;

  // `zoom` and the nodes above it take the whole width.
  void LayOut(uint32_t zoom, int width);
  const std::vector<Level>& levels() const { return levels_; }
  // Null if the node is not drawn.
  const Box* BoxOf(uint32_t node) const;

  // The nodes whose label matches, and that have no such node above them; heaviest first.
  std::vector<uint32_t> Search(const std::string& text);
  std::optional<uint32_t> HeaviestNodeOf(uint64_t function, const Query& query) const;

 private:
  void AddChildren(const Box& box, double cells_per_period, Level& level);

  CallTree tree_;
  absl::node_hash_map<FrameId, std::string> labels_;
  std::vector<Level> levels_;
};

}  // namespace ptop
