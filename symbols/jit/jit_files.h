#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "arch/architecture.h"
#include "arch/frame_rule.h"
#include "base/addresses.h"
#include "symbols/files/target_file.h"

namespace ptop {

struct JitCode {
  RuntimeAddress start;
  uint64_t size = 0;
  std::string_view name;
  uint64_t name_offset = 0;
  uint64_t time = 0;  // By the JIT's clock. Zero if the file does not say.
};

// Takes what a JIT's file says, in the file's order.
class JitEventSink {
 public:
  virtual ~JitEventSink() = default;
  virtual void OnCode(const JitCode& code) = 0;
  virtual void OnMove(RuntimeAddress from, RuntimeAddress to, uint64_t time) = 0;
  // A dump's own time, each time that it is read.
  virtual void OnHeader(uint64_t /*time*/) {}
  // The record at this offset is about the next code.
  virtual void OnUnwinding(uint64_t /*offset*/) {}
  // The rest of a dump is then left for next time.
  virtual bool full() const { return false; }
};

// Both read from `offset` on, a block at a time, and return where to go on next time. A line or record that
// is still being written is left for then. Of a perf map with over `most_bytes` to go they take the end; such
// a dump takes several calls.
uint64_t ReadPerfMap(const TargetFile& file, uint64_t offset, uint64_t most_bytes, JitEventSink& sink);
uint64_t ReadJitDump(const TargetFile& file, uint64_t offset, uint64_t most_bytes, JitEventSink& sink);

// From the unwinding record at `offset` in a dump, for the place `into_code` bytes into its code. Nothing if
// the dump is of another architecture.
std::optional<FrameRule> ReadJitRule(const TargetFile& file, uint64_t offset, uint64_t into_code, Arch arch);

}  // namespace ptop
