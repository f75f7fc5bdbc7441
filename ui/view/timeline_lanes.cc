#include "ui/view/timeline_lanes.h"

#include <fmt/format.h>

#include <algorithm>

#include "ui/draw/figures.h"
#include "ui/draw/short_name.h"

namespace ptop {
namespace {

constexpr int kLaneShareWidth = 6;  // Of ` 100% `.

double HighestRate(const Lane& lane) { return *std::max_element(lane.rates.begin(), lane.rates.end()); }

Line LaneLine(const std::string& label, int label_width, const Lane& lane, double highest, Ink ink) {
  Line line(" ");
  line.AddLeft(label, label_width - 1 - kLaneShareWidth, ink);
  line.AddRight(
      fmt::format("{}{:.0f}% ", lane.is_lower_bound && lane.percent < 99.5 ? ">" : "", lane.percent),
      kLaneShareWidth, Ink::kDim);
  for (const double rate : lane.rates) line.Repeat(LevelGlyph(rate > 0 ? rate / highest : 0), 1, ink);
  return line;
}

}  // namespace

void TimelineLanes::Cycle() {
  Query by_thread{.keys = {{.kind = SortKey::Kind::kTid}}};
  if (!kind_) {
    kind_ = SampleTrait::Kind::kProcess;
  } else if (kind_ == SampleTrait::Kind::kProcess && model_.source().Serve(by_thread).ok()) {
    kind_ = SampleTrait::Kind::kThread;
  } else {
    kind_.reset();
    past_ = Timeline::Past();
  }
  loaded_.reset();
}

int TimelineLanes::LabelWidth(int width) const { return kind_ ? std::clamp(width / 4, 16, 32) : 1; }

void TimelineLanes::Load(const LaneRequest& request, int count) {
  if (loaded_ == request && loaded_count_ == count) return;
  if (!loaded_ || loaded_->range != request.range || loaded_->event != request.event) {
    past_ = Timeline::Past();  // Before the next takes its memory.
    past_ = model_.timeline()->PastOf(request.range);
  }
  loaded_ = request;
  loaded_count_ = count;
  function_.reset();
  if (past_.ok() && kind_) lanes_ = LanesBy(*past_->store, request, *kind_, count);
}

Lines TimelineLanes::Draw(TimeRange axis, int label_width, int steps, int height,
                          const std::optional<FunctionRef>& function) {
  const LaneRequest request{model_.event(), model_.query(), axis, static_cast<size_t>(steps)};
  Load(request, height - 1);
  if (!past_.ok()) return {Line(" " + MessageOf(past_.status()), Ink::kWarning)};
  // Its line stays when no function is selected, or the rows below would jump.
  Lines lines(1);
  if (function) {
    if (function_ != function->value)
      function_lane_ = LaneOfFunction(*past_->store, request, function->value);
    function_ = function->value;
    lines.back() = LaneLine(ShortName(function->name, label_width - 1 - kLaneShareWidth), label_width,
                            function_lane_, HighestRate(function_lane_), Ink::kHot);
  }
  double highest = 0;
  for (const Lane& lane : lanes_) highest = std::max(highest, HighestRate(lane));
  for (const Lane& lane : lanes_)
    lines.push_back(LaneLine(lane.label, label_width, lane, highest, Ink::kMild));
  return lines;
}

}  // namespace ptop
