#pragma once

#include <optional>
#include <vector>

#include "base/byte_reader.h"
#include "collector/runtimes/copied_lists.h"
#include "collector/runtimes/process_memory.h"

namespace ptop {

// The lists in a record of the BPF program, which they point into. Nothing if it is malformed.
std::optional<CopiedLists> ParseCopiedLists(Bytes record);

// Carries out a plan from outside the process, in a few reads of whole pages. The thread runs on meanwhile,
// so a list may be torn. The result points into `nodes`.
CopiedLists ReadLists(ProcessMemory& memory, const CopyPlan& plan, uint64_t thread_pointer,
                      std::vector<CopiedNode>& nodes);

}  // namespace ptop
