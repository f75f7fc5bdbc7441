#include "ui/list/outline.h"

#include <algorithm>
#include <span>

#include "ui/table_shape.h"
#include "ui/view/function_ref.h"

namespace ptop {
namespace {

// Building a few trees costs about as much as one, as it is one pass over the stacks. So the neighbouring
// rows' trees are built too.
constexpr int kTreesAround = 16;
// A branch with this much of its row shows whatever the threshold, or a small row would open to nothing.
constexpr double kKeptPercentOfRow = 5;

// Folding fewer callers would save next to nothing.
constexpr size_t kShortestRun = 3;

// It is its own inverse.
RowId RunIdOf(RowId first_caller) { return RowId{~static_cast<uint64_t>(first_caller)}; }

}  // namespace

bool Outline::Load(size_t rows) {
  const bool renewed = std::exchange(revision_, model_.revision()) != model_.revision();
  if (renewed) trees_.clear();
  if (model_.table(rows).rows.size() != table_rows_ || renewed) ListRows();
  return renewed;
}

void Outline::ListRows() {
  const std::vector<Row>& rows = table().rows;
  table_rows_ = rows.size();
  rows_.clear();
  std::vector<Folds::State> above = {folds_.top()};  // By depth.
  for (uint32_t index = 0; index < rows.size(); ++index) {
    const Row& row = rows[index];
    if (row.depth >= above.size()) continue;
    above.resize(row.depth + 1);
    if (const size_t callers = PassingCallers(table(), index); callers >= kShortestRun) {
      const Folds::State run = folds_.Of(static_cast<uint64_t>(RunIdOf(row.id)), above.back());
      rows_.push_back({index, run, static_cast<int>(callers)});
      for (uint32_t member = index; run.open && member < index + callers; ++member)
        rows_.push_back({.index = member,
                         .state = folds_.Of(static_cast<uint64_t>(rows[member].id), run),
                         .in_run = true});
      index += callers - 1;
      continue;
    }
    const Folds::State state = folds_.Of(static_cast<uint64_t>(row.id), above.back());
    rows_.push_back({index, state});
    if (state.open) above.push_back(state);
  }
  for (auto& [id, branches] : trees_) branches.laid_out = false;
}

bool Outline::HasRowsBelow(const Row& row) {
  return model_.query().hierarchy && row.depth + size_t{1} < model_.query().keys.size();
}

RowId Outline::IdOf(int row) { return CallersIn(row) > 0 ? RunIdOf(RowAt(row).id) : RowAt(row).id; }

bool Outline::Opens(int row) {
  return CallersIn(row) > 0 || HasRowsBelow(RowAt(row)) ||
         (model_.has_stacks() && model_.call_graph().drawing != CallGraphStyle::Drawing::kNone);
}

void Outline::LoadTrees(int first_row, int rows) {
  std::vector<RowId> wanted;
  for (int row = std::max(first_row, 0); row < std::min(first_row + rows, size()); ++row) {
    if (!ShowsTree(row) || trees_.contains(RowAt(row).id)) continue;
    wanted.push_back(RowAt(row).id);
  }
  if (wanted.empty()) return;
  CallGraphStyle style = model_.call_graph();
  style.kept_percent_of_tree = kKeptPercentOfRow;
  std::vector<CallTree> trees = model_.store().TreesUnder(model_.event(), model_.query(), wanted, style);
  for (size_t i = 0; i < wanted.size(); ++i) trees_[wanted[i]].tree = std::move(trees[i]);
}

const Outline::Branches* Outline::TreeOf(int row) {
  if (!ShowsTree(row)) return nullptr;
  const RowId id = RowAt(row).id;
  if (!trees_.contains(id)) LoadTrees(row - kTreesAround, 2 * kTreesAround);
  Branches& branches = trees_[id];
  if (!std::exchange(branches.laid_out, true)) {
    const TreeLayout layout{
        .salt = static_cast<uint64_t>(id), .state = rows_[row].state, .opens_the_obvious = true};
    branches.lines = LayOutTree(branches.tree, layout, folds_);
  }
  return &branches;
}

const TreeLine* Outline::TreeLineAt(Place place) {
  return place.line == 0 ? nullptr : &TreeOf(place.row)->lines[place.line - 1];
}

int Outline::LastLineOf(int row) {
  const Branches* branches = TreeOf(row);
  return branches == nullptr ? 0 : static_cast<int>(branches->lines.size());
}

Outline::Place Outline::Step(Place from, int lines) {
  from.line += lines;
  while (from.line < 0 && from.row > 0) from.line += LastLineOf(--from.row) + 1;
  while (from.row + 1 < size() && from.line > LastLineOf(from.row)) from.line -= LastLineOf(from.row++) + 1;
  from.line = std::clamp(from.line, 0, LastLineOf(from.row));
  return from;
}

std::optional<Outline::Place> Outline::ParentOf(Place place) {
  if (const TreeLine* line = TreeLineAt(place)) {
    return Place{place.row, (line->is_head ? line->parent : line->head) + 1};
  }
  for (int row = place.row - 1; IsInRun(place.row); --row) {
    if (CallersIn(row) > 0) return Place{row, 0};
  }
  const int depth = RowAt(place.row).depth;
  for (int row = place.row - 1; depth > 0 && row >= 0; --row) {
    if (RowAt(row).depth < depth) return Place{row, 0};
  }
  return std::nullopt;
}

std::optional<int> Outline::FindAmongLoaded(RowId id) {
  // Runs form and break up as samples come, so either kind of id may stand for the other.
  std::optional<int> nearest;
  for (int row = 0; row < size(); ++row) {
    if (IdOf(row) == id) return row;
    const auto stands_for = std::span(table().rows).subspan(rows_[row].index, std::max(CallersIn(row), 1));
    for (const Row& member : stands_for) {
      if (!nearest && (member.id == id || member.id == RunIdOf(id))) nearest = row;
    }
  }
  return nearest;
}

std::optional<int> Outline::Find(RowId id) {
  for (const size_t wanted : {size_t{1}, ViewModel::kAllRows}) {
    Load(wanted);
    if (const std::optional<int> row = FindAmongLoaded(id)) return row;
  }
  return std::nullopt;
}

std::optional<int> Outline::Reveal(uint64_t function) {
  for (const size_t wanted : {size_t{1}, ViewModel::kAllRows}) {
    Load(wanted);
    const Table& all = table();
    std::vector<RowId> above;
    for (const Row& row : all.rows) {
      above.resize(row.depth);
      if (RowHasKey(all, row, SortKey::Kind::kSymbol) &&
          FunctionValue(*all.names, row.frame, all.query) == function) {
        for (const RowId parent : above) folds_.Set(static_cast<uint64_t>(parent), true, false);
        ListRows();
        const std::optional<int> place = FindAmongLoaded(row.id);
        if (place && CallersIn(*place) > 0) SetOpen({*place, 0}, true, false);
        return FindAmongLoaded(row.id);
      }
      above.push_back(row.id);
    }
  }
  return std::nullopt;
}

void Outline::SetOpen(Place place, bool open, bool deep) {
  const TreeLine* line = TreeLineAt(place);
  folds_.Set(line != nullptr ? line->fold_id : static_cast<uint64_t>(IdOf(place.row)), open, deep);
  ListRows();
}

void Outline::SetAllOpen(bool open) {
  folds_.SetAll(open);
  ListRows();
}

}  // namespace ptop
