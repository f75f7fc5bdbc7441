#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "hists/stacks/profile.h"

namespace ptop {

// Below Pyroscope's defaults: its rate limit never lets through more than 2 MiB at once.
struct PushLimits {
  size_t samples = 16'000;
  size_t plain_bytes = size_t{1} << 20;
  size_t depth = 1000;
};

// A profile as Pyroscope takes it: plain pprof in parts that each keep to the limits, with totals unchanged.
// Every text label would become a series, so the only one is `unit`, and the process's name becomes the root.
std::vector<std::string> PushParts(const Profile& profile, const PushLimits& limits = {});

}  // namespace ptop
