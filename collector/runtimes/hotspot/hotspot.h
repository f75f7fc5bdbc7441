#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "collector/runtimes/hotspot/vm_structs.h"
#include "collector/runtimes/runtime.h"

namespace ptop::hotspot {

// `clock` gives nanoseconds, by which cached code and methods grow stale.
std::unique_ptr<Runtime> MakeRuntime(ProcessMemory& memory, Arch arch, TableSymbols symbols,
                                     ProcessRange libjvm, std::function<uint64_t()> clock);

}  // namespace ptop::hotspot
