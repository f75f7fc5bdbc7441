#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "hists/trees/call_tree.h"

namespace ptop {

// Draws the call trees of one table as perf does under its rows. It writes each frame's label once.
class ChainText {
 public:
  explicit ChainText(const CallGraphStyle& style) : style_(style) {}

  void Append(const CallTree& tree, std::string& out);

 private:
  void AppendGraph(const CallTree& tree, std::string& out);
  // Writes the nodes from `first` on that have all its samples, and returns the last.
  uint32_t AppendRun(const CallTree& tree, uint32_t first, const std::string& margin, std::string& out);
  void AppendChains(const CallTree& tree, std::string& out);
  const std::string& LabelOf(const CallTree& tree, uint32_t node);
  std::string ValueText(double period, double samples, double whole_period) const;
  bool IsAtLimit() const { return style_.print_limit != 0 && printed_ >= style_.print_limit; }

  const CallGraphStyle style_;
  absl::flat_hash_map<FrameId, std::string> labels_;
  size_t printed_ = 0;  // Chains, each to its end.
};

}  // namespace ptop
