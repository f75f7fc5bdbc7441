#pragma once

#include <initializer_list>

#include "base/status.h"

namespace ptop {

// Gives up every other capability for good, also for any program that this one might run. It binds only the
// calling thread and its later ones, so call it before there are others. A process that is left with any
// cannot be traced by its user, and dumps no core.
Status KeepOnlyCapabilities(std::initializer_list<int> kept);

}  // namespace ptop
