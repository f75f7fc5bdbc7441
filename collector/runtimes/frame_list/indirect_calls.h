#pragma once

#include <absl/container/flat_hash_set.h>

#include <array>
#include <cstdint>

#include "collector/runtimes/process_memory.h"

namespace ptop {

// Tells the return addresses of calls through a pointer on x86-64, which is how generated code is entered.
class IndirectCalls {
 public:
  explicit IndirectCalls(ProcessMemory& memory) : memory_(memory) {}

  bool OneReturnsTo(uint64_t address) {
    if (known_.contains(address)) return true;
    if (known_.size() > kMostKnown) known_.clear();
    const auto code = memory_.Get<std::array<uint8_t, 8>>(address - 8);
    for (const int length : {2, 3, 4, 6, 7}) {
      if (code && (*code)[8 - length] == 0xff && ((*code)[9 - length] >> 3 & 7) == 2)
        return known_.insert(address).second;
    }
    return false;
  }

 private:
  static constexpr size_t kMostKnown = 256;

  ProcessMemory& memory_;
  absl::flat_hash_set<uint64_t> known_;
};

}  // namespace ptop
