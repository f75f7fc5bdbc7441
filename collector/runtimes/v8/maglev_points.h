#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "arch/architecture.h"
#include "collector/runtimes/v8/heap.h"

// Maglev's code has no source positions. But at each call, and at each check that may fail, it records the
// interpreter's frames that would replace it. This reads those records as V8 13.6 writes them.
namespace ptop::v8 {

struct InterpreterFrame {
  int32_t literal = 0;  // The index of its function.
  int32_t bytecode_offset = 0;
};

struct MaglevPoint {
  uint32_t offset = 0;                   // Just after the call or the check.
  std::vector<InterpreterFrame> frames;  // The outermost first.
};

// In order of offset. `deoptimization_data` is the code's.
std::optional<std::vector<MaglevPoint>> ReadMaglevPoints(Heap& heap, Arch arch, ProcessRange instructions,
                                                         Tagged deoptimization_data);

}  // namespace ptop::v8
