#include "ui/graphs/calls_screen.h"

#include <fmt/format.h>

#include <algorithm>

#include "ui/draw/figures.h"
#include "ui/draw/short_name.h"

namespace ptop {
namespace {

// Of the function's own weight.
constexpr double kLeastBranchShare = 0.001;
constexpr int kCallsBarWidth = 10;
constexpr int kLeastHeightForHeadings = 7;

Line PaneHeading(std::string_view title, int hidden_lines, int width) {
  Line line(fmt::format(" {}", title));
  if (hidden_lines > 0) line.Add(fmt::format("  ({} more)", hidden_lines));
  return line.PadTo(width).Paint(Ink::kTitles);
}

}  // namespace

void CallsScreen::Fetch(Pane& pane, TreeRequest::Shape shape) {
  TreeRequest request{.shape = shape, .function = trail_.back().value};
  request.style.min_percent = function_percent_ * kLeastBranchShare;
  pane.tree = model_.store().Tree(model_.event(), model_.query(), request);
  if (pane.tree.nodes.empty()) pane.tree.nodes.emplace_back();
  const CallTree::Node& top = pane.tree.nodes.front();
  pane.function_node = top.children.empty() ? 0 : top.children.front();
  const double expected = std::exchange(function_percent_, PercentOf(top.period, pane.tree.total_period));
  if (function_percent_ < expected / 2) Fetch(pane, shape);
}

void CallsScreen::Load() {
  if (std::exchange(revision_, model_.revision()) == model_.revision()) return;
  Fetch(callers_, TreeRequest::Shape::kCallers);
  Fetch(callees_, TreeRequest::Shape::kCallees);
  LayOut();
}

void CallsScreen::LayOut() {
  for (Pane* pane : {&callers_, &callees_}) {
    pane->lines =
        LayOutTree(pane->tree, {.top = pane->function_node, .state = pane->folds.top()}, pane->folds);
  }
  cursor_ = function_line();
  for (int line = 0; anchor_pane_ != nullptr && line < anchor_pane_->size(); ++line) {
    if (anchor_pane_->NodeAt(line).path != anchor_path_) continue;
    cursor_ = anchor_pane_ == &callers_ ? line : function_line() + 1 + line;
  }
}

CallsScreen::Pane* CallsScreen::CursorPane(int& line) {
  line = cursor_ < function_line() ? cursor_ : cursor_ - function_line() - 1;
  return cursor_ == function_line() ? nullptr : cursor_ < function_line() ? &callers_ : &callees_;
}

void CallsScreen::SetCursor(int cursor) {
  cursor_ = cursor;
  int line = 0;
  anchor_pane_ = CursorPane(line);
  if (anchor_pane_ != nullptr) anchor_path_ = anchor_pane_->NodeAt(line).path;
}

void CallsScreen::MoveBy(int lines) {
  Load();
  SetCursor(MoveWithin(cursor_, lines, callers_.size() + 1 + callees_.size()));
}

void CallsScreen::Click(int /*x*/, int y) {
  Load();
  if (y == function_y_) return SetCursor(function_line());
  for (const Pane* pane : {&callers_, &callees_}) {
    const int line = pane->top + y - pane->y;
    if (y < pane->y || y >= pane->y + pane->height || line >= pane->size()) continue;
    const int cursor = pane == &callers_ ? line : function_line() + 1 + line;
    return cursor == cursor_ ? Fold(std::nullopt, false) : SetCursor(cursor);
  }
}

void CallsScreen::Fold(std::optional<bool> open, bool deep) {
  Load();
  int index = 0;
  Pane* pane = CursorPane(index);
  if (pane == nullptr) return;
  const TreeLine line = pane->lines[index];
  if (open == false && !line.open)
    return SetCursor(cursor_ - index + (line.parent < 0 ? index : line.parent));
  SetCursor(cursor_ - index + line.head);
  pane->folds.Set(line.fold_id, open.value_or(!line.open), deep);
  LayOut();
}

std::optional<FunctionRef> CallsScreen::SelectedFunction() {
  Load();
  int line = 0;
  const Pane* pane = CursorPane(line);
  if (pane == nullptr) return trail_.back();
  return FunctionAt(*pane->tree.names, pane->NodeAt(line).frame, model_.query());
}

void CallsScreen::Restart() {
  callers_ = {};
  callees_ = {};
  anchor_pane_ = nullptr;
  function_percent_ = 100;
  revision_ = 0;
}

void CallsScreen::Refocus() {
  std::optional<FunctionRef> function = SelectedFunction();
  if (!function) return model_.Say("This frame is not a function.");
  if (function->value == trail_.back().value) return;
  trail_.push_back(*std::move(function));
  Restart();
}

bool CallsScreen::StepBack() {
  if (trail_.size() == 1) return false;
  trail_.pop_back();
  Restart();
  return true;
}

Line CallsScreen::FunctionLine(int width) const {
  const CallTree::Node& node = callees_.tree.nodes[callees_.function_node];

  const Line self(fmt::format("  (self {})", TreeFigureText(callees_.tree, node.self_period)));
  Line line(" ");
  if (width >= 60) line.Repeat(' ', kCallsBarWidth + 1);
  line.Add("▸ ", Ink::kAccent)
      .AddRight(TreeFigureText(callees_.tree, node.period), kShareWidth, Ink::kStrong)
      .Add(" ");
  const int room = width - line.width() - (width >= 60 ? self.width() : 0);
  return line.Add(ShortName(trail_.back().name, room), Ink::kStrong).Add(width >= 60 ? self : Line());
}

Line CallsScreen::PaneLine(const Pane& pane, int line, int width) const {
  Line text(" ");
  if (width >= 60) {
    const double share = PercentOf(pane.NodeAt(line).period, pane.tree.nodes[pane.function_node].period);
    text.Add(ShareBar(pane.lines[line].is_head ? share : 0, 0, kCallsBarWidth)).Add(" ");
  }
  return text.Add(DrawTreeLine(pane.tree, pane.lines[line], CallGraphStyle(), 0, width - text.width()));
}

void CallsScreen::DrawPane(Pane& pane, int first_cursor, int width, Lines& lines) const {
  const int selected = cursor_ - first_cursor;
  const bool has_cursor = selected >= 0 && selected < pane.size();
  pane.top = has_cursor ? ScrollTo(selected, pane.top, pane.height, pane.size()) : 0;
  pane.y = static_cast<int>(lines.size());
  if (pane.lines.empty() && pane.height > 0) lines.emplace_back("   none", Ink::kDim);
  for (int line = pane.top; line < std::min(pane.size(), pane.top + pane.height); ++line) {
    lines.push_back(PaneLine(pane, line, width));
    if (line == selected) lines.back().Highlight(width);
  }
}

Lines CallsScreen::Draw(Size size) {
  Load();
  const bool headings = size.height >= kLeastHeightForHeadings;
  const int room = std::max(size.height - (headings ? 5 : 1), 0);
  const int half = (room + (cursor_ < function_line() ? 1 : 0)) / 2;
  callers_.height =
      std::min(std::max(callers_.size(), 1), std::max(half, room - std::max(callees_.size(), 1)));
  callees_.height = room - callers_.height;
  Lines lines;
  if (headings) lines.push_back(PaneHeading("Called by", callers_.size() - callers_.height, size.width));
  DrawPane(callers_, 0, size.width, lines);
  if (headings) lines.emplace_back();
  function_y_ = static_cast<int>(lines.size());
  lines.push_back(FunctionLine(size.width));
  if (cursor_ == function_line()) lines.back().Highlight(size.width);
  if (headings) lines.emplace_back();
  if (headings) lines.push_back(PaneHeading("Calls", callees_.size() - callees_.height, size.width));
  DrawPane(callees_, function_line() + 1, size.width, lines);
  return lines;
}

Line CallsScreen::Footnote(int width) {
  const std::optional<FunctionRef> function = SelectedFunction();
  Line note;
  int line = 0;
  if (const Pane* pane = CursorPane(line)) {
    const double share = PercentOf(pane->NodeAt(line).period, pane->tree.nodes[pane->function_node].period);
    note.Add(fmt::format("{} of {}  ", ShareText(share), ShortName(trail_.back().name, 24)));
  }
  return note.Add(function ? function->Description(width - note.width()) : "", Ink::kDim);
}

std::string CallsScreen::Text() {
  Load();
  Lines lines = {FunctionLine(kEndlessWidth)};
  for (const Pane* pane : {&callers_, &callees_}) {
    lines.emplace_back(pane == &callers_ ? "Called by" : "Calls");
    for (int line = 0; line < pane->size(); ++line) lines.push_back(PaneLine(*pane, line, kEndlessWidth));
  }
  return TextOf(lines);
}

Bindings CallsScreen::Keys() {
  return {
      {{kKeyEnter, 'c'}, "Put this function in the middle", [this] { Refocus(); }, "Focus", 1, true},
      {{'+', '-'}, "Open or close one level", [this] { Fold(std::nullopt, false); }, "Open", 2},
      {{kKeyRight}, "Open one level", [this] { Fold(true, false); }},
      {{kKeyLeft}, "Close, or go up a level", [this] { Fold(false, false); }},
      {{'e'}, "Open or close everything below the selection", [this] { Fold(std::nullopt, true); }},
  };
}

}  // namespace ptop
