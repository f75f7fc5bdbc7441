#include "hists/timeline/lanes.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace ptop {

Lane LaneOfFunction(ProfileStore& store, const LaneRequest& request, uint64_t function) {
  Lane lane;
  store.VisitLog(request.event, request.query, [&](const SampleLog& log, const Names& names) {
    LogGroups samples(log, names, request.query, request.range);
    const RateCurve curve = samples.CurveOf(SampleTrait{.value = function});
    lane.percent = PercentOf(curve.period(), samples.CurveOfAll().period());
    lane.is_lower_bound = samples.HasPrunedStacks();
    lane.rates = curve.Rates(request.range, request.steps);
  });
  return lane;
}

std::vector<Lane> LanesBy(ProfileStore& store, const LaneRequest& request, SampleTrait::Kind kind,
                          size_t most) {
  std::vector<Lane> lanes;
  store.VisitLog(request.event, request.query, [&](const SampleLog& log, const Names& names) {
    LogGroups samples(log, names, request.query, request.range);
    const std::vector<LogGroups::Group> groups = samples.GroupsBy(kind);
    double whole = 0;
    for (const LogGroups::Group& group : groups) whole += group.weight.period;
    for (size_t index = 0; index < std::min(groups.size(), most); ++index) {
      const size_t count = index + 1 < most ? 1 : groups.size() - index;
      const RateCurve curve = samples.CurveOf(std::span(groups).subspan(index, count));
      lanes.push_back({count == 1 ? samples.NameOf(groups[index]) : fmt::format("{} more", count),
                       PercentOf(curve.period(), whole), /*is_lower_bound=*/false,
                       curve.Rates(request.range, request.steps)});
    }
  });
  return lanes;
}

}  // namespace ptop
