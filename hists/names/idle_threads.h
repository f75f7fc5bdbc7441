#pragma once

#include "hists/names/names.h"

namespace ptop {

// Every Names has these. They stand for all the threads that a query folds away, and are never stored.
inline constexpr FrameId kIdleThreadsFrame{3};
inline constexpr ContextId kIdleThreadsContext{1};

}  // namespace ptop
