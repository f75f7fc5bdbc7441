#include "arch/registers.h"

#include <bit>

namespace ptop {

Registers Registers::FromPerf(const Architecture& architecture, uint64_t mask,
                              std::span<const uint64_t> values) {
  Registers registers;
  for (const uint64_t value : values) {
    const size_t perf_number = std::countr_zero(mask);
    if (perf_number >= architecture.perf_to_dwarf.size()) break;
    registers.Set(architecture.perf_to_dwarf[perf_number], architecture.Wrap(value));
    mask &= mask - 1;
  }
  return registers;
}

}  // namespace ptop
