#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <vector>

#include "collector/proc/process_stat.h"
#include "collector/target/scope.h"

namespace ptop {

// The CPU time that the kernel has charged to a target, including time that perf events cannot see. One
// thread at a time.
class CpuMeter {
 public:
  // Null where the kernel keeps no such figure, as for a process's time on some of the CPUs.
  static std::unique_ptr<CpuMeter> Of(const Scope& scope);
  virtual ~CpuMeter() = default;

  // Since the first call.  `pids` are processes that are known to be in
  // the target. A long reading calls `keep_up` every few milliseconds.
  virtual CpuTime Read(const std::vector<int>& pids, absl::FunctionRef<void()> keep_up) = 0;
};

}  // namespace ptop
