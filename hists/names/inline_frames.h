#pragma once

#include <cstdint>

#include "hists/names/names.h"

namespace ptop {

// Asks debug info about each frame from index `first` on that awaits it, and returns the index to go on
// from. It may take seconds, so no lock may be held.
uint32_t LookUpInlineFrames(Names& names, uint32_t first);

}  // namespace ptop
