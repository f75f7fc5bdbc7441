#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "hists/names/identity.h"
#include "hists/names/name_copier.h"
#include "hists/query/sort_keys.h"
#include "hists/tables/change.h"
#include "hists/trees/call_tree.h"

namespace ptop {

// Keeps a copy of some stacks, so that trees can be made of them with no lock held. It makes a tree from
// the top down and leaves out light branches unvisited. One thread only.
class TreeBuilder {
 public:
  // A stack from one of its frames onward, in the style's direction.
  struct Path {
    uint32_t stack = 0;
    uint32_t first_step = 0;
  };

  TreeBuilder(std::shared_ptr<Names> names, const Query& query, const CallGraphStyle& style,
              Matching matching);

  // The stacks from here on are the baseline's, and have these names.
  void StartBaseline(std::shared_ptr<const Names> names);
  void Reserve(size_t bytes) { steps_.reserve(steps_.size() + bytes / sizeof(uint32_t)); }
  // The whole of it. The frames are leaf first.
  Path AddStack(std::span<const FrameId> frames, const Weight& weight);
  // What the shares of the stacks added last are taken of.
  void SetWhole(const Weight& whole) { (from_baseline_ ? baseline_ : present_) = whole; }
  // With a baseline. Its rows are those of keys().
  void SetComparison(Comparison comparison) { comparison_ = std::move(comparison); }
  const std::vector<SortKey>& keys() const { return keys_; }

  // `row` is the one that the tree stands under, if any.
  CallTree Build(std::span<const Path> paths, RowId row);

 private:
  static constexpr uint32_t kEndOfStack = 0;  // As a step and as a kind.
  static constexpr uint32_t kFirstStep = 1;
  static constexpr uint32_t kKindNotKnown = UINT32_MAX;

  // Frames that make one node.
  struct Kind {
    uint64_t value = 0;
    FrameId frame{};
    uint32_t group = 0;  // Its place in groups_, if that group has this kind.
  };
  struct Walker {
    uint32_t step = 0;
    bool in_baseline = false;
    Weight weight;
  };
  // The walkers of a node that take the same next step.
  struct Group {
    uint32_t kind = 0;
    uint32_t walkers = 0;
    Weight present, baseline;
    size_t task = 0;
  };
  struct Task {
    uint32_t node = 0;
    uint32_t depth = 0;
    std::vector<Walker> walkers;
  };

  uint32_t KindOf(uint32_t step);
  void FormGroups(const Task& task);
  // The places of the groups that become nodes, heaviest first.
  std::vector<uint32_t> HeavyGroups() const;
  void Branch(Task task, CallTree& tree, std::vector<Task>& tasks);

  const std::shared_ptr<Names> names_;
  const CallGraphStyle style_;
  const Likeness likeness_;
  std::vector<SortKey> keys_;

  std::shared_ptr<const Names> baseline_names_;
  std::unique_ptr<NameCopier> from_baseline_;
  // A step is a frame's index plus its side's first step.
  uint32_t first_baseline_step_ = UINT32_MAX;
  std::vector<uint32_t> kind_of_step_;
  std::vector<Kind> kinds_{1};
  IdentityIndex kind_of_value_;
  LargeVector<uint32_t> steps_;  // Those of each stack, and kEndOfStack.
  std::vector<Weight> weights_;
  size_t first_of_baseline_ = SIZE_MAX;
  Weight present_, baseline_;
  Comparison comparison_;

  double min_percent_ = 0;  // For the tree being built.
  std::vector<Group> groups_;
  std::vector<uint32_t> group_of_walker_;
};

}  // namespace ptop
