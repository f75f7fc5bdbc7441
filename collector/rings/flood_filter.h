#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>

#include "base/token_bucket.h"
#include "collector/records/ring.h"
#include "collector/records/shed_mappings.h"

namespace ptop {

// Keeps a process that maps code, starts threads or renames them without pause from swamping the resolver.
// Past a rate limit, its records are held back. When one of its samples arrives, only what that needs is
// passed on: the thread's fork and latest name, the latest mappings, and the address range of the other
// mappings. Reader thread only. Its memory is bounded.
class FloodFilter {
 public:
  static constexpr double kBurstRecords = 8192;
  static constexpr double kRecordsPerSecond = 1000;
  static constexpr size_t kHeldMappings = 8;

  FloodFilter(std::function<void(Bytes)> pass_on, std::function<void(ShedMappings)> on_shed)
      : pass_on_(std::move(pass_on)), on_shed_(std::move(on_shed)) {}

  // For all but samples. If it does not hold the record, it has passed on what must come before it.
  bool Holds(const RingRecord& record);
  void BeforeSample(const RingRecord& sample) {
    if (!floods_.empty()) Release(sample, /*with_mappings=*/true);
  }

 private:
  struct HeldThread {
    std::string birth, name, exit;  // Records, or empty.
  };
  struct Flood {
    std::array<std::string, kHeldMappings> mappings;
    uint64_t mapping_count = 0;  // Since they were last passed on.
    ShedMappings shed;
    absl::flat_hash_map<int, HeldThread> threads;
    std::deque<int> exited;
  };

  // Null if the process is within its allowance.
  Flood* FloodOf(const RingRecord& record);
  static void HoldMapping(const RingRecord& record, Flood& flood);
  bool HoldExit(const RingRecord& record);
  HeldThread& Hold(int tid, Flood& flood);
  void Release(const RingRecord& record, bool with_mappings);
  void ReleaseThread(int tid, Flood& flood);
  void ReleaseThreads(Flood& flood);
  void ReleaseMappings(int pid, Flood& flood);
  void EndFlood(int pid);

  std::function<void(Bytes)> pass_on_;
  std::function<void(ShedMappings)> on_shed_;
  absl::flat_hash_map<int, TokenBucket> allowances_;
  absl::flat_hash_map<int, std::unique_ptr<Flood>> floods_;
};

}  // namespace ptop
