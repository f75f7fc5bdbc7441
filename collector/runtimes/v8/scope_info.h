#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "collector/runtimes/v8/heap.h"

namespace ptop::v8 {

struct FunctionScope {
  // Its own, or else the one that V8 inferred from where it was assigned. May be empty.
  std::string name;
  int32_t start = 0;  // Its position in the script.
};

// A function that has been compiled has its name in a ScopeInfo, behind a varying number of other fields.
std::optional<FunctionScope> ReadFunctionScope(Heap& heap, Tagged scope_info);

}  // namespace ptop::v8
