#pragma once

#include "symbols/dwarf/debug_downloads.h"

namespace ptop {

// Holds a report back while debug files arrive, and shows their progress. It ends at a stop signal, or when
// all the waits of this run have taken 30 seconds, or DEBUGINFOD_MAXTIME if that is set. Main thread only.
void AwaitDownloads(const DebugDownloads& downloads);

}  // namespace ptop
