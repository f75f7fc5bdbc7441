#pragma once

namespace ptop {

// Asks the scheduler to run the calling thread as soon as it wakes, in return for shorter turns. It needs no
// privilege, and gives the thread no more CPU time. Kernels before 6.12 ignore it.
void AskForShortSlices();

}  // namespace ptop
