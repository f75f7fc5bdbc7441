#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "collector/runtimes/hotspot/freshness.h"
#include "collector/runtimes/hotspot/vm_structs.h"
#include "collector/runtimes/runtime.h"

namespace ptop::hotspot {

// `clock` is asked once for each sample.
std::unique_ptr<Runtime> MakeRuntime(ProcessMemory& memory, Arch arch, TableSymbols symbols,
                                     ProcessRange libjvm, std::function<SampleTimes()> clock);

}  // namespace ptop::hotspot
