#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <vector>

#include "ui/list/columns.h"
#include "ui/list/outline.h"
#include "ui/view/screen.h"

namespace ptop {

// The ranked rows, with their call trees. The selection stays at the top until the user moves it, and then
// follows its row.
class ListScreen : public Screen {
 public:
  ListScreen(ViewModel& model, Navigator& navigator)
      : model_(model), navigator_(navigator), outline_(model) {}

  std::string Title() const override { return ""; }
  Lines Draw(Size size) override;
  Bindings Keys() override;
  void MoveBy(int lines) override;
  void Click(int x, int y) override;
  bool StepBack() override;
  std::optional<FunctionRef> SelectedFunction() override;
  Line Footnote(int width) override;
  Lines Details() override;
  std::string Text() override;

  // False if the function has no row.
  bool Select(const FunctionRef& function);

 private:
  using Place = Outline::Place;
  enum class Opening { kToggle, kToggleDeep, kOpen, kClose };
  // What the selection follows.
  struct Anchor {
    RowId row{};
    std::optional<uint64_t> path;  // Of a node in the row's tree.
  };

  // False if there are no rows.
  bool Load();
  void FollowAnchor(bool new_question);
  void SetCursor(Place place);
  void Fold(Opening opening);
  void FoldAll(bool open);
  void Enter();
  bool IsOnIdleThreads();
  Bindings WaitKeys();
  void Zoom(SortKey::Kind kind);
  std::vector<Place> VisiblePlaces(int height);
  std::vector<RowText> TextsOf(int first_row, int last_row);
  Line DrawTreeAt(Place place, int width);

  ViewModel& model_;
  Navigator& navigator_;
  Outline outline_;
  Columns columns_;
  Query loaded_query_;
  size_t loaded_event_ = 0;
  bool loaded_baseline_ = false;
  absl::flat_hash_map<RowId, std::vector<float>> trends_;  // Of the rows drawn in this revision.
  Place cursor_;
  Place top_;
  std::optional<Anchor> anchor_;

  bool shows_titles_ = true;
  int page_ = 1;        // Lines of rows at the last Draw,
  int first_line_ = 0;  // and where they began.
};

}  // namespace ptop
