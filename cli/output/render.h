#pragma once

#include <string>

#include "base/status.h"
#include "cli/output/output.h"
#include "cli/output/view_plan.h"
#include "hists/profile_source.h"

namespace ptop {

// Finds at the start of sampling what would otherwise fail at its end.
Status CheckRenderable(ProfileSource& source, ViewPlan& plan);

// Writes the source as it is now, in the plan's format. `baseline` may be null.
Status RenderSource(ProfileSource& source, const ViewPlan& plan, const Profile* baseline, Output& output);

}  // namespace ptop
