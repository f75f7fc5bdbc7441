#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace ptop {

// Copies another process's memory up to the first page that the process itself could not read, such as the
// guard between two stacks, and gives the count. It never stops the process.
size_t ReadRemoteMemory(int tid, uint64_t address, std::span<std::byte> bytes);

}  // namespace ptop
