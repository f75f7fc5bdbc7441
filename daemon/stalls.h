#pragma once

#include <cstdint>

#include "hists/stacks/profile.h"

namespace ptop {

// The daemon's profiles hold its stalls as a last event, if there were any.

bool IsStallEvent(const EventDescription& event);
uint64_t StalledNanosIn(const Profile& profile);
void RemoveStalls(Profile& profile);

// What a client makes of them.
enum class StallView {
  kHidden,   // The sampled events alone.
  kWall,     // One event: the CPU time as running, and the stalls.
  kBlocked,  // One event: the stalls of blocked threads.
};

// Whether its daemon ran with --wall or --off-cpu, and so saw every wait.
bool MeasuresElapsedTime(const Profile& profile);
// For kWall and kBlocked. One that measures elapsed time stays as it is.
Profile AsElapsedTime(Profile profile, StallView view);

}  // namespace ptop
