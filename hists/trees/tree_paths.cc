#include "hists/trees/tree_paths.h"

#include <deque>
#include <optional>
#include <utility>

#include "hists/tables/read_ahead.h"
#include "hists/tables/row_finder.h"

namespace ptop {

// Over one store, which has names of its own.
class TreePaths::Pass {
 public:
  Pass(TreePaths& owner, const Names& names)
      : owner_(owner),
        names_(names),
        reader_(names, owner.rules_),
        caller_first_(owner.request_.style.direction == CallGraphStyle::Direction::kCallerFirst),
        last_stack_(owner.paths_.size(), UINT32_MAX) {
    for (RowRules& level : TableRulesOf(owner.query_, owner.rules_.likeness.matching))
      finders_.emplace_back(names, reader_, std::move(level.keys));
  }

  // Returns whether the stack is part of the whole.
  bool Visit(ContextId context, std::span<const FrameId> frames, const Weight& weight) {
    filtered_ = reader_.Read(context, frames);
    weight_ = weight;
    whole_stack_.reset();
    if (filtered_.verdict != FilteredStack::Verdict::kKept)
      return filtered_.verdict != FilteredStack::Verdict::kDiscarded && !owner_.query_.relative;
    const bool counts = reader_.Counts(filtered_, owner_.query_.children);
    if (owner_.request_.shape == TreeRequest::Shape::kUnderRow) {
      for (RowFinder& finder : finders_) AddUnderRows(finder);
    } else if (owner_.request_.shape != TreeRequest::Shape::kWhole) {
      AddFromFunction();
    } else if (counts) {
      AddPath(0, 0);
    }
    return counts || !owner_.query_.relative;
  }

 private:
  FrameId FrameAt(size_t step) const {
    return filtered_.frames[caller_first_ ? filtered_.frames.size() - 1 - step : step];
  }

  // A stack adds one path to a tree at most, so that recursion counts once.
  void AddPath(uint32_t tree, uint32_t first_step) {
    if (!whole_stack_) whole_stack_ = owner_.builder_.AddStack(filtered_.frames, weight_);
    if (std::exchange(last_stack_[tree], whole_stack_->stack) != whole_stack_->stack)
      owner_.paths_[tree].push_back({whole_stack_->stack, whole_stack_->first_step + first_step});
  }

  // Samples in the row's own function add their whole stack. Samples in its callees add the stack from the
  // row's function inwards.
  void AddUnderRows(RowFinder& finder) {
    const auto tree_of = [this](RowId row, const Subject& /*subject*/) {
      const auto found = owner_.tree_of_row_.find(row);
      return found != owner_.tree_of_row_.end() ? found->second : RowFinder::kNoRow;
    };
    finder.Start(filtered_.subject);
    if (const uint32_t tree = finder.Find(filtered_.subject.frame, tree_of); tree != RowFinder::kNoRow)
      AddPath(tree, 0);
    for (size_t step = 0; owner_.query_.children && step < filtered_.frames.size(); ++step) {
      if (const uint32_t tree = finder.Find(FrameAt(step), tree_of); tree != RowFinder::kNoRow)
        AddPath(tree, step);
    }
  }

  void AddFromFunction() {
    is_function_.resize(names_.frame_count());
    for (size_t step = 0; step < filtered_.frames.size(); ++step) {
      std::optional<bool>& is_function = is_function_[IndexOf(FrameAt(step))];
      if (!is_function) {
        is_function = FunctionValue(names_, FrameAt(step), owner_.query_, owner_.rules_.likeness.matching) ==
                      owner_.request_.function;
      }
      if (*is_function) return AddPath(0, step);
    }
  }

  TreePaths& owner_;
  const Names& names_;
  StackFilter reader_;
  const bool caller_first_;
  std::vector<uint32_t> last_stack_;              // That each tree has a path of.
  std::deque<RowFinder> finders_;                 // One for each level of a hierarchy.
  std::vector<std::optional<bool>> is_function_;  // By frame.
  FilteredStack filtered_;
  Weight weight_;
  std::optional<TreeBuilder::Path> whole_stack_;
};

TreePaths::TreePaths(const Query& query, RowRules rules, const TreeRequest& request,
                     std::span<const RowId> rows, TreeBuilder& builder)
    : query_(query),
      rules_(std::move(rules)),
      request_(request),
      rows_(rows),
      builder_(builder),
      paths_(request.shape == TreeRequest::Shape::kUnderRow ? rows.size() : 1) {
  for (uint32_t tree = 0; tree < rows.size(); ++tree) tree_of_row_.emplace(rows[tree], tree);
}

Weight TreePaths::Collect(const StackStore& store, const Names& names, Window window) {
  Pass pass(*this, names);
  builder_.Reserve(store.bytes());
  Weight whole;
  for (const StackStore::Stack& stack : store.stacks()) {
    ReadAhead(store, stack, names);
    const Weight& weight = stack.tally.In(window);
    if (!weight.empty() && pass.Visit(stack.context, store.FramesOf(stack), weight)) whole += weight;
  }
  builder_.SetWhole(whole);
  return whole;
}

std::span<const TreeBuilder::Path> TreePaths::Of(size_t tree) const {
  return paths_[rows_.empty() ? tree : tree_of_row_.at(rows_[tree])];
}

}  // namespace ptop
