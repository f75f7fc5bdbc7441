#pragma once

#include <initializer_list>

#include "base/status.h"

namespace ptop {

// Gives up every other capability for good, also for any program that this one might run. It binds only the
// calling thread and its later ones, so call it before there are others.
Status KeepOnlyCapabilities(std::initializer_list<int> kept);

}  // namespace ptop
