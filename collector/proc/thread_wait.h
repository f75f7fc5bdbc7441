#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace ptop {

// What /proc says of how a thread spends its time, and of where it waits. Reading it never stops the thread.

// Since the thread began. Anyone may read them.
struct SchedTimes {
  uint64_t running_nanos = 0;
  uint64_t runnable_nanos = 0;  // A wait for a CPU counts only once it has ended.
  // How often it has been given a CPU. While this stays the same, a blocked thread is in one and the same
  // wait.
  uint64_t turns = 0;
};

// Nothing once the thread has gone. A kernel without scheduler statistics gives only the turns.
std::optional<SchedTimes> ReadSchedTimes(int tid);

// Where a blocked thread entered the kernel.
struct BlockingCall {
  static constexpr int64_t kNoCall = -1;  // It waits in a page fault, or was stopped.

  int64_t number = kNoCall;
  std::array<uint64_t, 6> arguments{};
  uint64_t sp = 0;
  uint64_t pc = 0;

  // A 64-bit program's stack is never this low.
  bool is_32_bit() const { return (sp | pc) <= UINT32_MAX; }
  std::optional<uint64_t> FutexAddress() const;
};

// The text of /proc/TID/syscall. Nothing for a thread that is not blocked, or has no user space.
std::optional<BlockingCall> ParseBlockingCall(std::string_view text);
// Also nothing without the right to attach a debugger to the thread.
std::optional<BlockingCall> ReadBlockingCall(int tid);
bool MayReadBlockingCall(int tid);

}  // namespace ptop
