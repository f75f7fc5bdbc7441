#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace ptop {

// The time of some CPUs so far, in the ticks of /proc/stat. Samples cannot tell how idle they are: a halted
// CPU counts no cycles.
struct CpuTicks {
  uint64_t idle = 0;
  uint64_t stolen = 0;  // By a hypervisor.
  uint64_t all = 0;
  uint64_t cpus = 0;  // How many were online.

  // Of all CPUs, if `cpus` is empty.
  static CpuTicks Read(const std::vector<int>& cpus);
  // Nothing if too little time has passed.
  std::optional<double> IdlePercentSince(const CpuTicks& earlier) const;
};

// The tasks that are running or ready to, other than the caller.
uint64_t RunnableTasks();

}  // namespace ptop
