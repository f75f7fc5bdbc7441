#pragma once

#include <cstdint>
#include <string_view>

#include "base/addresses.h"
#include "symbols/files/target_file.h"

namespace ptop {

// Takes what a JIT's file says, in the file's order.
class JitEventSink {
 public:
  virtual ~JitEventSink() = default;
  virtual void OnCode(RuntimeAddress start, uint64_t size, std::string_view name, uint64_t name_offset) = 0;
  virtual void OnMove(RuntimeAddress from, RuntimeAddress to) = 0;
};

// Both read from `offset` on, a block at a time, and return where to go on next time. A line or record that
// is still being written is left for then. Of a perf map with over `most_bytes` to go they take the end; such
// a dump takes several calls.
uint64_t ReadPerfMap(const TargetFile& file, uint64_t offset, uint64_t most_bytes, JitEventSink& sink);
uint64_t ReadJitDump(const TargetFile& file, uint64_t offset, uint64_t most_bytes, JitEventSink& sink);

}  // namespace ptop
