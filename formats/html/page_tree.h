#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <vector>

namespace ptop {

// An event's stacks, and its baseline's, merged from the root; and each function's Self and Children.
// Functions are numbers from PageFunctions. It grows with the distinct paths from the root, until Thin.
class PageTree {
 public:
  // Period and samples, then the baseline's, as in model.js.
  using Figures = std::array<uint64_t, 4>;

  explicit PageTree(uint32_t root_function) : nodes_{{.function = root_function}} {}

  // `functions` go from below the root to the leaf.
  void Add(std::span<const uint32_t> functions, const Figures& figures);
  // Leaves at most `most_frames`. The heaviest frames keep their figures, and so do all functions. Below
  // them `marker` stands for the rest of each stack, with its leaf while there is room. Returns how many
  // samples that shortened.
  uint64_t Thin(size_t most_frames, uint32_t marker);
  nlohmann::json Json(bool with_baseline) const;

 private:
  struct Node {
    uint32_t parent = 0;  // It comes before its children.
    uint32_t function = 0;
    Figures self{};
  };
  struct FunctionSums {
    Figures self{};
    Figures total{};
    size_t last_stack = 0;  // So that recursion counts once.
  };

  size_t size() const { return nodes_.size(); }
  uint32_t Child(uint32_t parent, uint32_t function);
  // Each node's own share of the profile plus its share of the baseline.
  std::vector<double> SelfShares() const;

  std::vector<Node> nodes_;
  absl::flat_hash_map<uint64_t, uint32_t> children_;
  std::vector<FunctionSums> functions_;
  Figures whole_{};
  size_t stacks_ = 0;
};

}  // namespace ptop
