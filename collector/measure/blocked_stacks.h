#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/note.h"
#include "collector/proc/proc_tasks.h"
#include "collector/proc/thread_wait.h"
#include "collector/records/elapsed_time.h"
#include "collector/records/owned_sample.h"
#include "symbols/kernel/kernel_symbols.h"

namespace ptop {

inline constexpr std::string_view kStackNotRead = "[stack not read]";

// A sample whose whole stack is the label.
inline SampleRecord LabelledSample(TaskId task, std::string_view label) {
  return {.cpu_mode = PERF_RECORD_MISC_USER, .pid = task.pid, .tid = task.tid, .root_label = label};
}

// Has the sample named now, for the time that will be credited to it.
std::shared_ptr<HeldStack> HoldStack(ElapsedTimeSink& sink, SampleRecord sample, const SampledWait& wait,
                                     uint64_t now);

// Why this share of the profile is of threads that ptop may not inspect, and the remedy.
Note ForbiddenStacksNote(double percent);

struct BlockedStack {
  // A language's frames are read when the resolver gets it, so pass it on while the wait lasts.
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
