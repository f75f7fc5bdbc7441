#include "collector/modules/module_shares.h"

#include <algorithm>

namespace ptop {
namespace {

constexpr double kShareResolution = 0.001;

}  // namespace

void ModuleShares::Count(const Sample& sample, const Names& names) {
  if (sample.event >= events_.size()) events_.resize(sample.event + 1);
  Event& event = events_[sample.event];
  ++samples_;
  event.total += static_cast<double>(sample.period);
  event.unattributed += static_cast<double>(sample.period);
  if (event.unattributed <= event.total * kShareResolution) return;
  std::vector<ModuleId> met;
  const auto meet = [&](FrameId frame) {
    const ModuleId module = names[names[frame].function].module;
    if (std::find(met.begin(), met.end(), module) != met.end()) return;
    met.push_back(module);
    if (!names[module].build_id.empty()) event.by_build_id[names[module].build_id] += event.unattributed;
  };
  for (const FrameId frame : sample.stack) meet(frame);
  for (const Branch& branch : sample.branches) meet(branch.source);
  event.unattributed = 0;
}

double ModuleShares::ShareOf(const std::string& build_id) const {
  double share = 0;
  for (const Event& event : events_) {
    const auto found = event.by_build_id.find(build_id);
    if (found != event.by_build_id.end()) share = std::max(share, found->second / event.total);
  }
  return share;
}

void ModuleShares::Fade() {
  for (Event& event : events_) {
    if (event.total < 2) continue;  // An event that has fallen silent keeps its last shares.
    event.total /= 2;
    event.unattributed /= 2;
    for (auto& [build_id, weight] : event.by_build_id) weight /= 2;
    absl::erase_if(event.by_build_id,
                   [&](const auto& entry) { return entry.second < event.total * kShareResolution / 2; });
  }
}

}  // namespace ptop
