#pragma once

#include "collector/plan/event_opener.h"

namespace ptop {

// Whether the helper opens this: only what a profiler samples, and nothing that plants a probe or a
// breakpoint, signals the target, or reads physical addresses or raw kernel data.
bool MayOpen(const OpenRequest& request);

}  // namespace ptop
