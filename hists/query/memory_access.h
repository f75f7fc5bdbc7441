#pragma once

#include <cstdint>
#include <string>

#include "hists/query/query.h"

namespace ptop {

// One part of a perf_mem_data_src in perf's words. `kind` is kMemoryLevel, kTlb, kSnoop or kLocked.
std::string MemoryAccessText(SortKey::Kind kind, uint64_t data_source);

}  // namespace ptop
