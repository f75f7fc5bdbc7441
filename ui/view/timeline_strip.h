#pragma once

#include <optional>
#include <vector>

#include "ui/view/screen.h"
#include "ui/view/view_model.h"

namespace ptop {

// CPU use around the window that is shown, for a source with a past, and the keys that move that window.
// Holds one value for each column.
class TimelineStrip {
 public:
  explicit TimelineStrip(ViewModel& model) : model_(model) {}

  // Bars, and under them a ruler with the times and the window.
  Lines Draw(int width, int bar_rows);
  Bindings Keys();
  void Click(int x);

 private:
  Timeline& timeline() { return *model_.source().timeline(); }
  void Load(int columns);
  // The selection, or the last minute when that is the present.
  TimeRange ShownWindow();
  void Shift(int direction);
  void Resize(int direction);
  void SelectWithinExtent(int64_t begin, int64_t length);
  int ColumnOf(int64_t epoch_nanos) const;
  Line Bars(int row, int rows, double peak) const;
  Line Ruler(double peak) const;

  ViewModel& model_;
  uint64_t revision_ = 0;
  std::optional<TimeRange> selection_;
  std::optional<TimeRange> marked_;  // What the figures are of, if that has edges.
  TimeRange axis_;
  std::vector<std::optional<double>> load_;
};

}  // namespace ptop
