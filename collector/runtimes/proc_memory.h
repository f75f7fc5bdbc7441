#pragma once

#include <algorithm>

#include "base/unique_fd.h"
#include "collector/runtimes/process_memory.h"

namespace ptop {

// Reads /proc/PID/mem, which never stops the process. The descriptor stays with the address space that it was
// opened on, so after an exec or with the id reused, reads fail rather than give another program's bytes.
class ProcMemory final : public ProcessMemory {
 public:
  // Gives errno, or zero.
  int Open(int tid);
  bool Read(uint64_t address, std::span<std::byte> bytes) override;
  // Each sample earns some reads. Savings are bounded, and start full so that caches can fill.
  void Earn(int64_t reads) { ration_ = std::min(ration_ + reads, kMostSavedReads); }

 private:
  static constexpr int64_t kMostSavedReads = 100'000;

  UniqueFd memory_;
  int64_t ration_ = kMostSavedReads;
};

}  // namespace ptop
