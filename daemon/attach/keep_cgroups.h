#pragma once

#include "collector/proc/cgroup_filter.h"
#include "hists/stacks/profile.h"

namespace ptop {

// The samples of other cgroups are counted as filtered.
void KeepCgroups(const CgroupFilter& filter, Profile& profile);

}  // namespace ptop
