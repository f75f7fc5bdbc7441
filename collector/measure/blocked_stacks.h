#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "symbols/kernel/kernel_symbols.h"

namespace ptop {

// The kernel stacks of blocked threads. /proc gives only their names, and only to root; this turns them back
// into addresses. Resolver thread only.
class BlockedStacks {
 public:
  std::vector<uint64_t> Of(int tid);

 private:
  KernelSymbols symbols_{"/proc/kallsyms", true};
  absl::flat_hash_map<std::string, std::optional<RuntimeAddress>> starts_;
};

}  // namespace ptop
