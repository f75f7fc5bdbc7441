#pragma once

#include <optional>
#include <vector>

#include "ui/graphs/tree_lines.h"
#include "ui/view/screen.h"
#include "ui/view/view_model.h"

namespace ptop {

// One function's callers above its callees, each merged over all its stacks.
class CallsScreen : public Screen {
 public:
  CallsScreen(ViewModel& model, FunctionRef function) : model_(model), trail_{std::move(function)} {}

  std::string Title() const override { return "callers and callees"; }
  Lines Draw(Size size) override;
  Bindings Keys() override;
  void MoveBy(int lines) override;
  void Click(int x, int y) override;
  bool StepBack() override;
  std::optional<FunctionRef> SelectedFunction() override;
  Line Footnote(int width) override;
  std::string Text() override;

 private:
  struct Pane {
    CallTree tree;
    uint32_t function_node = 0;
    Folds folds;
    std::vector<TreeLine> lines;
    int top = 0;
    int y = 0;  // Of its first line at the last Draw.
    int height = 0;

    int size() const { return static_cast<int>(lines.size()); }
    const CallTree::Node& NodeAt(int line) const { return tree.nodes[lines[line].node]; }
  };

  void Load();
  void Fetch(Pane& pane, TreeRequest::Shape shape);
  void LayOut();
  // The cursor counts through the callers, the function's own line, and the callees.
  int function_line() const { return callers_.size(); }
  void SetCursor(int cursor);
  // Null on the function's own line.
  Pane* CursorPane(int& line);
  void Fold(std::optional<bool> open, bool deep);
  void Refocus();
  void Restart();
  Line FunctionLine(int width) const;
  Line PaneLine(const Pane& pane, int line, int width) const;
  void DrawPane(Pane& pane, int first_cursor, int width, Lines& lines) const;

  ViewModel& model_;
  std::vector<FunctionRef> trail_;  // The last is shown.
  uint64_t revision_ = 0;
  double function_percent_ = 100;  // As last seen, which tells how small a branch is worth fetching.
  Pane callers_;
  Pane callees_;
  int cursor_ = 0;
  // What the selection follows: a pane and a node's path in it, or else the function's own line.
  Pane* anchor_pane_ = nullptr;
  uint64_t anchor_path_ = 0;
  int function_y_ = 0;
};

}  // namespace ptop
