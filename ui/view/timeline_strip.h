#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ui/view/screen.h"
#include "ui/view/time_search.h"
#include "ui/view/timeline_lanes.h"
#include "ui/view/view_model.h"

namespace ptop {

// The load around the window that is shown, for a model with a timeline, and the keys that move that window.
// Holds one value for each column.
class TimelineStrip {
 public:
  explicit TimelineStrip(ViewModel& model) : model_(model), lanes_(model), search_(model) {}

  // Bars, lanes and marks, and under them a ruler with the times and the window. `size` is the terminal's.
  Lines Draw(Size size, Screen& screen);
  // `need_function` gives the selected function, or says that there is none.
  Bindings Keys(const std::function<std::optional<FunctionRef>()>& need_function);
  void Click(int x);

 private:
  Timeline& timeline() { return *model_.timeline(); }
  TimeRange ChooseAxis();
  void Load(int columns);
  void GoToEarlierMark();
  int ColumnOf(int64_t epoch_nanos) const;
  Line Bars(int row, int rows, double peak) const;
  Line Marks() const;
  Line Ruler(double peak);

  ViewModel& model_;
  TimelineLanes lanes_;
  TimeSearch search_;
  uint64_t revision_ = 0;
  size_t event_ = 0;
  std::optional<TimeRange> selection_;
  std::optional<TimeRange> shown_;  // What the figures are of, if that has edges.
  TimeRange axis_;
  int margin_ = 1;  // The cells before the axis.
  std::vector<std::optional<double>> load_;
  std::vector<TimelineMark> marks_;
};

}  // namespace ptop
