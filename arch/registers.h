#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "arch/architecture.h"

namespace ptop {

// One frame's registers by DWARF number, each known or not.
class Registers {
 public:
  // From a sample: one value for each bit of perf's `mask`.
  static Registers FromPerf(const Architecture& architecture, uint64_t mask,
                            std::span<const uint64_t> values);

  std::optional<uint64_t> Get(uint64_t number) const {
    if (number >= kMaxDwarfRegisters || (known_ >> number & 1) == 0) return std::nullopt;
    return values_[number];
  }
  void Set(uint64_t number, std::optional<uint64_t> value) {
    if (number >= kMaxDwarfRegisters) return;
    values_[number] = value.value_or(0);
    known_ = value ? known_ | uint64_t{1} << number : known_ & ~(uint64_t{1} << number);
  }
  void KeepOnly(uint64_t mask) { known_ &= mask; }

 private:
  std::array<uint64_t, kMaxDwarfRegisters> values_{};
  uint64_t known_ = 0;
};

}  // namespace ptop
