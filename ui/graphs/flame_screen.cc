#include "ui/graphs/flame_screen.h"

#include <algorithm>

namespace ptop {
namespace {

// A frame that is sought is zoomed to until it is this wide.
constexpr int kReadableCells = 4;

}  // namespace

FlameScreen::FlameScreen(ViewModel& model, Navigator& navigator, std::optional<FunctionRef> function)
    : model_(model), navigator_(navigator) {
  if (function) sought_function_ = function->value;
}

double FlameScreen::WantedMinPercent() const { return search_.empty() ? zoom_percent_ / width_ : 0; }

void FlameScreen::Fetch(double min_percent) {
  TreeRequest request{.shape = TreeRequest::Shape::kWhole};
  request.style.direction =
      inverted_ ? CallGraphStyle::Direction::kCalleeFirst : CallGraphStyle::Direction::kCallerFirst;
  request.style.min_percent = min_percent_ = min_percent;
  const bool has_event = model_.event() < model_.store().events().size();
  graph_ = FlameGraph(has_event ? model_.store().Tree(model_.event(), model_.query(), request) : CallTree());
  revision_ = model_.revision();
  matches_.reset();
}

void FlameScreen::Load() {
  // The margin saves a second fetch when the zoomed frame has shrunk a little.
  if (revision_ != model_.revision() || WantedMinPercent() < min_percent_) Fetch(WantedMinPercent() / 2);
  while (!zoom_paths_.empty() && !graph_.NodeWithPath(zoom_paths_.back())) {
    if (min_percent_ > 0) {
      Fetch(0);
    } else {
      zoom_paths_.pop_back();
    }
  }
  zoom_ = zoom_paths_.empty() ? 0 : *graph_.NodeWithPath(zoom_paths_.back());
  zoom_percent_ = PercentOf(graph_[zoom_].period, graph_.tree().total_period);
  if (WantedMinPercent() < min_percent_) return Load();
  graph_.LayOut(zoom_, width_);

  selected_ = 0;
  for (size_t depth = 1; depth <= selected_paths_.size() && depth < graph_.levels().size(); ++depth) {
    for (const FlameGraph::Box& box : graph_.levels()[depth].boxes) {
      if (graph_[box.node].path == selected_paths_[depth - 1]) selected_ = box.node;
    }
  }
  if (!matches_ && !search_.empty()) matches_ = graph_.Search(search_);
  if (sought_function_) SeekFunction(*std::exchange(sought_function_, std::nullopt));
}

void FlameScreen::SeekFunction(uint64_t function) {
  if (!graph_.HeaviestNodeOf(function, model_.query()) && min_percent_ > 0) Fetch(0);
  if (const std::optional<uint32_t> node = graph_.HeaviestNodeOf(function, model_.query())) Reveal(*node);
  Load();
}

void FlameScreen::Select(uint32_t node) {
  selected_ = node;
  selected_paths_.clear();
  for (; node != 0; node = graph_[node].parent) selected_paths_.push_back(graph_[node].path);
  std::reverse(selected_paths_.begin(), selected_paths_.end());
}

void FlameScreen::Reveal(uint32_t node) {
  Select(node);
  uint32_t zoom = node;
  while (zoom != 0 && graph_[graph_[zoom].parent].period * kReadableCells <= graph_[node].period * width_) {
    zoom = graph_[zoom].parent;
  }
  zoom_paths_.clear();
  if (zoom != 0) zoom_paths_.push_back(graph_[zoom].path);
}

void FlameScreen::ZoomTo(uint32_t node) {
  Select(node);
  if (node == 0) zoom_paths_.clear();
  if (node != 0 && node != zoom_) zoom_paths_.push_back(graph_[node].path);
}

void FlameScreen::MoveBy(int lines) {
  Load();
  uint32_t node = selected_;
  for (; lines < 0 && node != 0; ++lines) node = graph_[node].parent;
  for (; lines > 0; --lines) {
    const std::vector<uint32_t>& children = graph_[node].children;
    const auto drawn = std::find_if(children.begin(), children.end(),
                                    [this](uint32_t child) { return graph_.BoxOf(child); });
    if (drawn == children.end()) break;
    node = *drawn;
  }
  Select(node);
}

void FlameScreen::MoveSideways(int step) {
  Load();
  const std::vector<FlameGraph::Box>& boxes = graph_.levels()[graph_.DepthOf(selected_)].boxes;
  Select(
      boxes[MoveWithin(static_cast<int>(graph_.BoxOf(selected_) - boxes.data()), step, boxes.size())].node);
}

void FlameScreen::Click(int x, int y) {
  Load();
  if (top_ + y >= static_cast<int>(graph_.levels().size())) return;
  for (const FlameGraph::Box& box : graph_.levels()[top_ + y].boxes) {
    if (x >= box.x && x < box.x + box.width)
      return box.node == selected_ ? ZoomTo(box.node) : Select(box.node);
  }
}

bool FlameScreen::StepBack() {
  if (!search_.empty()) {
    search_.clear();
  } else if (!zoom_paths_.empty()) {
    zoom_paths_.pop_back();
  } else {
    return false;
  }
  return true;
}

std::optional<FunctionRef> FlameScreen::SelectedFunction() {
  Load();
  if (selected_ == 0) return std::nullopt;
  return FunctionAt(*graph_.tree().names, graph_[selected_].frame, model_.query());
}

void FlameScreen::Invert() {
  inverted_ = !inverted_;
  zoom_paths_.clear();
  selected_paths_.clear();
  revision_ = 0;
}

void FlameScreen::AskForSearch() {
  const auto search = [this](const std::string& text) {
    search_ = text;
    matches_.reset();
  };
  navigator_.Ask(Prompt{
      .label = "Search", .on_edit = search, .on_enter = search, .on_cancel = [search] { search(""); }});
}

void FlameScreen::StepMatch(int step) {
  Load();
  if (search_.empty() || matches_->empty()) return model_.Say("No frame matches. / searches.");
  const size_t count = matches_->size();
  const size_t present = std::find(matches_->begin(), matches_->end(), selected_) - matches_->begin();
  Reveal((*matches_)[present == count ? 0 : (present + count + step) % count]);
}

void FlameScreen::GoToRow() {
  const std::optional<FunctionRef> function = SelectedFunction();
  if (!function) return model_.Say("This frame is not a function, so it has no row.");
  navigator_.ShowRow(*function);
}

Bindings FlameScreen::Keys() {
  const auto zoom = [this] {
    Load();
    ZoomTo(selected_);
  };
  return {
      {{kKeyLeft}, "The frame to the left", [this] { MoveSideways(-1); }},
      {{kKeyRight}, "The frame to the right", [this] { MoveSideways(1); }},
      {{kKeyEnter}, "Zoom into the frame", zoom, "Zoom", 1, true},
      {{'/'}, "Search as you type", [this] { AskForSearch(); }, "Search", 2},
      {{'n'}, "Next match", [this] { StepMatch(1); }, search_.empty() ? "" : "Next", 2},
      {{'N'}, "Previous match", [this] { StepMatch(-1); }},
      {{'i'}, "Invert: leaves at the top, or roots", [this] { Invert(); }, "Invert", 2},
      {{'r', 'g'}, "Go to the frame's row in the list", [this] { GoToRow(); }, "Row", 2, true},
  };
}

}  // namespace ptop
