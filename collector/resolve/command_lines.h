#pragma once

#include "collector/modules/processes.h"

namespace ptop {

// Reads a live process's arguments, unless it has them already or the process has since gone or exec'd.
void LearnCommandLine(Process& process);
// For a sample, which is the last chance: `[name]` stands for those that cannot be had, as in ps(1).
CachedName& CommandLineOf(Process& process);

}  // namespace ptop
