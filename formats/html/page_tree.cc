#include "formats/html/page_tree.h"

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <utility>

#include "hists/stacks/tally.h"

namespace ptop {
namespace {

enum PageFigure : size_t { kPagePeriod, kPageSamples, kPageOldPeriod, kPageOldSamples };

void AddPageFigures(const PageTree::Figures& figures, PageTree::Figures& sum) {
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += figures[i];
}

// One array for each figure, which is much shorter to write than one for each item.
template <typename Item>
nlohmann::json PageColumns(const std::vector<Item>& items, PageTree::Figures Item::*figures,
                           bool with_baseline) {
  std::vector<std::vector<uint64_t>> columns(with_baseline ? 4 : 2);
  for (size_t i = 0; i < columns.size(); ++i) {
    for (const Item& item : items) columns[i].push_back((item.*figures)[i]);
  }
  return columns;
}

}  // namespace

uint32_t PageTree::Child(uint32_t parent, uint32_t function) {
  const auto [found, is_new] = children_.try_emplace(uint64_t{parent} << 32 | function, nodes_.size());
  if (is_new) nodes_.push_back({parent, function});
  return found->second;
}

void PageTree::Add(std::span<const uint32_t> functions, const Figures& figures) {
  ++stacks_;
  uint32_t node = 0;
  for (const uint32_t function : functions) {
    node = Child(node, function);
    if (function >= functions_.size()) functions_.resize(function + 1);
    FunctionSums& sums = functions_[function];
    if (std::exchange(sums.last_stack, stacks_) != stacks_) AddPageFigures(figures, sums.total);
  }
  if (!functions.empty()) AddPageFigures(figures, functions_[functions.back()].self);
  AddPageFigures(figures, nodes_[node].self);
  AddPageFigures(figures, whole_);
}

std::vector<double> PageTree::SelfShares() const {
  std::vector<double> shares;
  shares.reserve(size());
  for (const Node& node : nodes_) {
    shares.push_back(PercentOf(node.self[kPagePeriod], whole_[kPagePeriod]) +
                     PercentOf(node.self[kPageOldPeriod], whole_[kPageOldPeriod]));
  }
  return shares;
}

uint64_t PageTree::Thin(size_t most_frames, uint32_t marker) {
  if (size() <= most_frames) return 0;
  // A third each for the heavy frames, for their markers and for leaves.
  const size_t third = most_frames / 3;
  const std::vector<double> self_shares = SelfShares();
  std::vector<double> shares = self_shares;
  for (size_t node = size() - 1; node > 0; --node) shares[nodes_[node].parent] += shares[node];
  std::vector<double> ranked = shares;
  std::nth_element(ranked.begin(), ranked.begin() + third, ranked.end(), std::greater());
  const auto is_heavy = [&](uint32_t node) { return node == 0 || shares[node] > ranked[third]; };

  const std::vector<Node> old = std::exchange(nodes_, {nodes_.front()});
  children_.clear();
  std::vector<uint32_t> places(old.size());  // The new place of each node, or of its nearest heavy caller.
  std::vector<uint32_t> light_leaves;
  for (uint32_t node = 1; node < old.size(); ++node) {
    places[node] = places[old[node].parent];
    if (is_heavy(node)) {
      places[node] = Child(places[node], old[node].function);
      nodes_[places[node]].self = old[node].self;
    } else if (old[node].self != Figures{}) {
      light_leaves.push_back(node);
    }
  }

  std::stable_sort(light_leaves.begin(), light_leaves.end(),
                   [&](uint32_t a, uint32_t b) { return self_shares[a] > self_shares[b]; });
  const size_t room = most_frames - size();  // The rest is kept for one marker under each heavy frame.
  uint64_t shortened = 0;
  for (const uint32_t leaf : light_leaves) {
    const bool keeps_leaf = size() + 2 <= room;
    uint32_t place = places[leaf];
    if (!keeps_leaf || !is_heavy(old[leaf].parent)) {
      place = Child(place, marker);
      shortened += old[leaf].self[kPageSamples];
    }
    if (keeps_leaf) place = Child(place, old[leaf].function);
    AddPageFigures(old[leaf].self, nodes_[place].self);
  }
  return shortened;
}

nlohmann::json PageTree::Json(bool with_baseline) const {
  std::vector<uint32_t> up;  // How far back the parent is, which is mostly 1 and so short to write.
  std::vector<uint32_t> functions;
  for (const Node& node : nodes_) {
    up.push_back(up.size() - node.parent);
    functions.push_back(node.function);
  }
  nlohmann::json json;
  json["up"] = up;
  json["func"] = functions;
  json["self"] = PageColumns(nodes_, &Node::self, with_baseline);
  json["function_self"] = PageColumns(functions_, &FunctionSums::self, with_baseline);
  json["function_total"] = PageColumns(functions_, &FunctionSums::total, with_baseline);
  return json;
}

}  // namespace ptop
