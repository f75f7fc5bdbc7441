#pragma once

#include <cstdint>
#include <optional>

#include "arch/architecture.h"
#include "collector/runtimes/v8/code_objects.h"
#include "collector/runtimes/v8/functions.h"
#include "collector/runtimes/v8/heap.h"

namespace ptop::v8 {

// Fills in its function, its inlined calls and its lines, as far as they can be read. That is done at once,
// since samples in it still arrive after it has been freed.
void ReadOptimizedCode(Heap& heap, Functions& functions, Arch arch, Code& code);

// Nothing if it is not known which inlined call the address is in.
std::optional<SourceLine> OptimizedLineAt(Heap& heap, const Code& code, uint64_t address);

}  // namespace ptop::v8
