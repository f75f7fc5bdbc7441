#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <vector>

#include "formats/html/page_stacks.h"

namespace ptop {

// An event's stacks, and its baseline's, merged from the root. Nodes are numbered, with the root at zero.
class PageTree {
 public:
  // It has at most `most_frames`. If the stacks need more, the heaviest frames keep their figures. Below them
  // the function `marker` stands for the rest of each stack, with the function that has its Self while there
  // is room.
  PageTree(uint32_t root, uint32_t marker, std::span<const PageStack> stacks, size_t most_frames);

  // The node for a stack from elsewhere, shortened in the same way. It may add nodes that have no figures.
  uint32_t Place(const PagePath& path);
  size_t size() const { return nodes_.size(); }
  uint64_t shortened_samples() const { return shortened_samples_; }
  nlohmann::json Json(bool with_baseline) const;

 private:
  struct Node {
    uint32_t parent = 0;  // It comes before its children.
    uint32_t function = 0;
    std::array<uint32_t, 2> lifts{};  // As in PagePath, then the baseline's: another build may inline less.
    PageFigures self{};
  };

  void AddThinned(std::span<const PageStack> stacks, std::span<const uint32_t> heavy_depths);
  std::optional<uint32_t> FindChild(uint32_t parent, uint32_t function) const;
  uint32_t Child(uint32_t parent, uint32_t function);
  // Makes the first `depth` frames of the path, and gives the last.
  uint32_t Descend(const PagePath& path, size_t depth);
  // For a node that the whole path leads to.
  uint32_t EndAt(uint32_t node, const PagePath& path);

  uint32_t marker_;
  size_t most_frames_;
  std::vector<Node> nodes_;
  absl::flat_hash_map<uint64_t, uint32_t> children_;
  std::optional<size_t> heavy_nodes_;  // If it was thinned. They come first.
  uint64_t shortened_samples_ = 0;
};

}  // namespace ptop
