#pragma once

#include <absl/container/node_hash_map.h>

#include <compare>
#include <optional>
#include <vector>

#include "ui/graphs/folds.h"
#include "ui/graphs/tree_lines.h"
#include "ui/view/view_model.h"

namespace ptop {

// The lines of the list: the rows that no fold hides, and the call trees under the open ones. Rows and trees
// are fetched only as far as they are looked at, and kept until the model's revision changes.
class Outline {
 public:
  struct Place {
    int row = 0;
    int line = 0;  // Zero for the row itself, then the lines of its tree.

    auto operator<=>(const Place&) const = default;
  };
  struct Branches {
    CallTree tree;
    std::vector<TreeLine> lines;
    bool laid_out = false;  // Since the folds last changed.
  };

  explicit Outline(ViewModel& model) : model_(model) {}

  // Fetches at least `rows` rows, if there are so many. True if they are of a new revision.
  bool Load(size_t rows);
  // Fetches the trees of the open rows among these in one pass over the stacks.
  void LoadTrees(int first_row, int rows);

  const Table& table() { return model_.table(); }
  int size() const { return static_cast<int>(rows_.size()); }
  const Row& RowAt(int row) { return table().rows[rows_[row].index]; }
  // A chain of callers with no Self time is folded into one row, which has the figures of the first. This is
  // how many callers it stands for; zero for any other row.
  int CallersIn(int row) const { return rows_[row].callers; }
  // Tells such a row from its first caller's.
  RowId IdOf(int row);
  // Whether the row has rows or a tree below it.
  bool Opens(int row);
  bool IsInRun(int row) const { return rows_[row].in_run; }
  bool IsOpen(int row) { return rows_[row].state.open && Opens(row); }
  // Null for a row that shows no tree.
  const Branches* TreeOf(int row);
  // Null for a row's own line.
  const TreeLine* TreeLineAt(Place place);
  int LastLineOf(int row);

  // Stops at either end.
  Place Step(Place from, int lines);
  // What `place` folds into, if anything.
  std::optional<Place> ParentOf(Place place);
  // These look through all rows if they must. For a row in a closed run the first gives the run; the second
  // opens what hides the row.
  std::optional<int> Find(RowId id);
  std::optional<int> Reveal(uint64_t function);

  // `deep` does the same to everything below.
  void SetOpen(Place place, bool open, bool deep);
  void SetAllOpen(bool open);

 private:
  struct ShownRow {
    uint32_t index = 0;  // In the table.
    Folds::State state;
    int callers = 0;
    bool in_run = false;
  };

  bool HasRowsBelow(const Row& row);

  void ListRows();
  bool ShowsTree(int row) { return IsOpen(row) && CallersIn(row) == 0 && !HasRowsBelow(RowAt(row)); }
  std::optional<int> FindAmongLoaded(RowId id);

  ViewModel& model_;
  Folds folds_;
  uint64_t revision_ = 0;
  size_t table_rows_ = 0;
  std::vector<ShownRow> rows_;
  absl::node_hash_map<RowId, Branches> trees_;
};

}  // namespace ptop
