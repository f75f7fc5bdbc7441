#include "ui/text/chain_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "hists/stacks/tally.h"
#include "ui/draw/figures.h"

namespace ptop {
namespace {

constexpr std::string_view kGraphMargin = "            ";
constexpr std::string_view kOpenLevel = "|          ";
constexpr std::string_view kClosedLevel = "           ";

bool IsNearly(double part, double whole) { return part >= whole * (1 - 1e-9); }

bool HasOneHeir(const CallTree& tree, const CallTree::Node& node) {
  return node.children.size() == 1 && IsNearly(tree.nodes[node.children.front()].period, node.period);
}

// What goes on below a node in branches that are too light to be in the tree.
Weight LeftOutBelow(const CallTree& tree, const CallTree::Node& node) {
  Weight shown{node.self_samples, node.self_period};
  for (const uint32_t child : node.children) shown += {tree.nodes[child].samples, tree.nodes[child].period};
  return IsNearly(shown.period, node.period)
             ? Weight()
             : Weight{node.samples - shown.samples, node.period - shown.period};
}

}  // namespace

void ChainText::Append(const CallTree& tree, std::string& out) {
  if (tree.nodes.size() < 2) return;
  printed_ = 0;
  if (style_.drawing == CallGraphStyle::Drawing::kFlat ||
      style_.drawing == CallGraphStyle::Drawing::kFolded) {
    AppendChains(tree, out);
  } else {
    AppendGraph(tree, out);
  }
}

const std::string& ChainText::LabelOf(const CallTree& tree, uint32_t node) {
  const auto [label, added] = labels_.try_emplace(tree.nodes[node].frame);
  if (added) label->second = tree.Label(tree.nodes[node]);
  return label->second;
}

std::string ChainText::ValueText(double period, double samples, double whole_period) const {
  if (style_.value == CallGraphStyle::Value::kPercent) return ShareText(PercentOf(period, whole_period));
  return std::to_string(WholeCount(style_.value == CallGraphStyle::Value::kPeriod ? period : samples));
}

uint32_t ChainText::AppendRun(const CallTree& tree, uint32_t first, const std::string& margin,
                              std::string& out) {
  out += LabelOf(tree, first);
  if (const Change& change = tree.nodes[first].change; change.significant)
    out += fmt::format("  {}*", ChangeText(change, tree.unit));
  out += '\n';
  uint32_t node = first;
  while (HasOneHeir(tree, tree.nodes[node])) {
    node = tree.nodes[node].children.front();
    out.append(margin).append(LabelOf(tree, node)) += '\n';
  }
  if (tree.nodes[node].children.empty()) ++printed_;
  return node;
}

void ChainText::AppendGraph(const CallTree& tree, std::string& out) {
  struct Fork {
    uint32_t node = 0;
    size_t margin = 0;
    size_t next_child = 0;
  };
  const bool fractal = style_.drawing == CallGraphStyle::Drawing::kFractal;
  std::string margin(kGraphMargin);
  uint32_t first_fork = 0;
  if (HasOneHeir(tree, tree.nodes.front())) {
    out += fmt::format("{0}|\n{0}---", margin);
    first_fork = AppendRun(tree, tree.nodes.front().children.front(), margin += "   ", out);
  }
  for (std::vector<Fork> forks{{first_fork, margin.size()}}; !forks.empty() && !IsAtLimit();) {
    Fork& fork = forks.back();
    const CallTree::Node& node = tree.nodes[fork.node];
    const double whole = fractal ? node.period - node.self_period : tree.total_period;
    const Weight rest =
        fractal && fork.next_child + 1 >= node.children.size() ? LeftOutBelow(tree, node) : Weight();
    margin.resize(fork.margin);
    if (fork.next_child == node.children.size()) {
      if (!rest.empty())
        out += fmt::format("{} --{}--[...]\n", margin, ValueText(rest.period, rest.samples, whole));
      forks.pop_back();
      continue;
    }
    const uint32_t child = node.children[fork.next_child++];
    const bool last = fork.next_child == node.children.size() && rest.empty();
    out += fmt::format("{0}{1}\n{0}{2}--{3}--", margin, kOpenLevel, last ? ' ' : '|',
                       ValueText(tree.nodes[child].period, tree.nodes[child].samples, whole));
    margin += last ? kClosedLevel : kOpenLevel;
    forks.push_back({AppendRun(tree, child, margin, out), margin.size()});
  }
  out += '\n';
}

void ChainText::AppendChains(const CallTree& tree, std::string& out) {
  std::vector<uint32_t> ends;
  for (uint32_t node = 1; node < tree.nodes.size(); ++node) {
    const double period = tree.nodes[node].self_period;
    if (period > 0 && IsNearly(PercentOf(period, tree.total_period), style_.min_percent))
      ends.push_back(node);
  }
  std::stable_sort(ends.begin(), ends.end(), [&](uint32_t a, uint32_t b) {
    return tree.nodes[a].self_period > tree.nodes[b].self_period;
  });
  const bool folded = style_.drawing == CallGraphStyle::Drawing::kFolded;
  std::vector<uint32_t> chain;
  for (; printed_ < ends.size() && !IsAtLimit(); ++printed_) {
    const CallTree::Node& end = tree.nodes[ends[printed_]];
    chain.clear();
    for (uint32_t node = ends[printed_]; node != 0; node = tree.nodes[node].parent) chain.push_back(node);
    out.append(folded ? "" : kClosedLevel)
        .append(ValueText(end.self_period, end.self_samples, tree.total_period));
    for (auto node = chain.rbegin(); node != chain.rend(); ++node) {
      out += !folded ? "\n                " : node == chain.rbegin() ? " " : ";";
      const size_t start = out.size();
      out += LabelOf(tree, *node);
      if (folded) std::replace(out.begin() + start, out.end(), ';', ':');
    }
    out += folded ? "\n" : "\n\n";
  }
}

}  // namespace ptop
