#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hists/timeline/lanes.h"
#include "ui/draw/line.h"
#include "ui/view/function_ref.h"
#include "ui/view/view_model.h"

namespace ptop {

// The lines under a timeline's bars: when the selected function ran, and each process or thread. They are off
// at first, since they cost a reading of the past.
class TimelineLanes {
 public:
  explicit TimelineLanes(ViewModel& model) : model_(model) {}

  // Processes, then threads where there are any, then none.
  void Cycle();
  bool is_on() const { return kind_.has_value(); }
  // The cells before the first step.
  int LabelWidth(int width) const;
  // At most `height` lines of `steps` cells after their labels.
  Lines Draw(TimeRange axis, int label_width, int steps, int height,
             const std::optional<FunctionRef>& function);

 private:
  void Load(const LaneRequest& request, int count);

  ViewModel& model_;
  std::optional<SampleTrait::Kind> kind_;
  std::optional<LaneRequest> loaded_;
  int loaded_count_ = 0;
  StatusOr<Timeline::Past> past_;
  std::vector<Lane> lanes_;
  std::optional<uint64_t> function_;
  Lane function_lane_;
};

}  // namespace ptop
