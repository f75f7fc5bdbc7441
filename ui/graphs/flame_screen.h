#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ui/graphs/flame_graph.h"
#include "ui/view/screen.h"
#include "ui/view/view_model.h"

namespace ptop {

// The flame graph, hanging from the top. It holds the branches that are wide enough to draw, and all of them
// only during a search.
class FlameScreen : public Screen {
 public:
  // Starts at the function's widest frame.
  FlameScreen(ViewModel& model, Navigator& navigator, std::optional<FunctionRef> function);

  std::string Title() const override { return inverted_ ? "flame graph, inverted" : "flame graph"; }
  Lines Draw(Size size) override;
  Bindings Keys() override;
  void MoveBy(int lines) override;
  void Click(int x, int y) override;
  bool StepBack() override;
  std::optional<FunctionRef> SelectedFunction() override;
  Line Footnote(int width) override;
  std::string Text() override;

 private:
  void Load();
  void Fetch(double min_percent);
  double WantedMinPercent() const;
  void Select(uint32_t node);
  // Selects a node, and zooms as far as it takes to see it.
  void Reveal(uint32_t node);
  void SeekFunction(uint64_t function);
  void ZoomTo(uint32_t node);
  void MoveSideways(int step);
  void Invert();
  void AskForSearch();
  void StepMatch(int step);
  void GoToRow();
  Line DrawBox(const FlameGraph::Box& box, bool above_zoom);
  Ink InkOf(uint32_t node, bool above_zoom);

  ViewModel& model_;
  Navigator& navigator_;
  std::optional<uint64_t> sought_function_;
  bool inverted_ = false;
  std::string search_;

  FlameGraph graph_;
  uint64_t revision_ = 0;
  double min_percent_ = 0;  // What the graph was fetched with.
  std::optional<std::vector<uint32_t>> matches_;
  int width_ = 80;
  int top_ = 0;

  // Paths outlast a refresh; the nodes are found from them. The selection's go from the top down to it.
  std::vector<uint64_t> zoom_paths_;
  std::vector<uint64_t> selected_paths_;
  uint32_t zoom_ = 0;
  uint32_t selected_ = 0;
  double zoom_percent_ = 100;
};

}  // namespace ptop
