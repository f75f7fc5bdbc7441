#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hists/names/names.h"
#include "hists/query/query.h"
#include "hists/tables/table.h"

namespace ptop {

// Stacks merged from one end. It needs no lock.
struct CallTree {
  struct Node {
    FrameId frame{};
    uint64_t path = 0;  // A hash of the frames from the top to here, so it is the same at every refresh.
    double period = 0;  // With all below it.
    double samples = 0;
    double self_period = 0;  // Of the stacks that end here.
    double self_samples = 0;
    Change change;  // With a baseline.
    uint32_t parent = 0;
    std::vector<uint32_t> children;  // Heaviest first.
  };

  std::shared_ptr<const Names> names;
  std::vector<Node> nodes;          // The first is the top: it has no frame, and holds everything.
  double total_period = 0;          // What the query's shares are taken of.
  std::optional<Unit> amount_unit;  // Set if the query asks for amounts.
  Unit unit = Unit::kCount;
  // For labels.
  NameStyle name_style = NameStyle::kPlain;
  CallGraphStyle::Merge merge = CallGraphStyle::Merge::kFunction;

  std::string Label(const Node& node) const;  // Safe text.
};

struct TreeRequest {
  enum class Shape {
    kUnderRow,  // What perf draws under `row`, in the style's direction.
    kWhole,     // Every stack that the query keeps, in the style's direction: a flame graph.
    kCallers,   // From `function`, the top's one child, outwards over all its stacks. Recursion counts once.
    kCallees,   // From `function` inwards.
  };
  Shape shape = Shape::kWhole;
  CallGraphStyle style;  // Branches under its min_percent are left out.
  RowId row{};
  uint64_t function = 0;  // From FunctionValue().
};

}  // namespace ptop
