#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "collector/runtimes/v8/heap.h"

namespace ptop::v8 {

// UTF-16 units from `from` on: `most` of them, or fewer where the string ends. Nothing if it is no string.
std::optional<std::u16string> ReadUnits(Heap& heap, Tagged string, uint32_t from, uint32_t most);

// In UTF-8, and cut after `most` units.
std::optional<std::string> ReadString(Heap& heap, Tagged string, uint32_t most);

}  // namespace ptop::v8
