#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <span>
#include <vector>

#include "hists/query/row_rules.h"
#include "hists/stacks/stack_store.h"
#include "hists/trees/tree_builder.h"

namespace ptop {

// Picks out, in one pass over a store, the stacks that some trees are made of. One thread only.
class TreePaths {
 public:
  // One tree under each of `rows`, or for another shape one tree. `function` is as the rules match it.
  TreePaths(const Query& query, RowRules rules, const TreeRequest& request, std::span<const RowId> rows,
            TreeBuilder& builder);

  // Gives what shares are taken of.
  Weight Collect(const StackStore& store, const Names& names, Window window);
  size_t tree_count() const { return paths_.size(); }
  std::span<const TreeBuilder::Path> Of(size_t tree) const;

 private:
  class Pass;

  const Query& query_;
  const RowRules rules_;
  const TreeRequest request_;
  const std::span<const RowId> rows_;
  TreeBuilder& builder_;
  absl::flat_hash_map<RowId, uint32_t> tree_of_row_;
  std::vector<std::vector<TreeBuilder::Path>> paths_;  // For each tree.
};

}  // namespace ptop
