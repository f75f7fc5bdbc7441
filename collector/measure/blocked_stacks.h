#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collector/proc/proc_tasks.h"
#include "collector/proc/thread_wait.h"
#include "collector/records/owned_sample.h"
#include "symbols/kernel/kernel_symbols.h"

namespace ptop {

inline constexpr std::string_view kStackNotRead = "[stack not read]";

// A sample whose whole stack is the label.
inline SampleRecord LabelledSample(TaskId task, std::string_view label) {
  return {.cpu_mode = PERF_RECORD_MISC_USER, .pid = task.pid, .tid = task.tid, .root_label = label};
}

struct BlockedStack {
  // For the resolver, once it has been given its time and period. A language's frames are read when it first
  // gets there, and kept for later, so pass it on while the wait lasts.
  OwnedSample sample;
  BlockingCall call;
};

// The stacks of threads that are blocked now. A blocked thread's stack does not change, so it can be read
// from outside, with no perf event, ptrace stop or signal. One thread at a time.
class BlockedStacks {
 public:
  // Nothing if the thread ran before all was read, or if ptop may not inspect it. Only root gets the kernel's
  // frames.
  std::optional<BlockedStack> Take(TaskId task);
  // The kernel's frames alone, leaf first.
  std::vector<uint64_t> Of(int tid);

 private:
  std::vector<std::byte> dump_;
  // /proc gives only the names of the kernel's frames, and these turn them back into addresses.
  KernelSymbols symbols_{"/proc/kallsyms", true};
  absl::flat_hash_map<std::string, std::optional<RuntimeAddress>> starts_;
};

}  // namespace ptop
