#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/addresses.h"
#include "base/byte_reader.h"
#include "hists/names/sample.h"

namespace ptop {

// The kernel's records, decoded and in host byte order. Views and spans last only for the call.

// Newer than the oldest kernel headers that ptop builds with.
inline constexpr uint32_t kRecordDeferredCallchain = 22;
// In a callchain, it is followed by a cookie; the user frames come later, in a record of their own.
inline constexpr uint64_t kContextUserDeferred = static_cast<uint64_t>(-640);

struct RecordedEvent {
  EventDescription description;
  perf_event_attr attr{};
  std::vector<uint64_t> ids;
};

struct SampledRegisters {
  uint64_t abi = PERF_SAMPLE_REGS_ABI_NONE;
  uint64_t mask = 0;
  std::span<const uint64_t> values;  // One for each bit of the mask, ascending.
};

// What a sample of elapsed time adds. The resolver makes a Wait of it.
struct SampledWait {
  ThreadState state = ThreadState::kNone;
  bool held_by_quota = false;  // Of a runnable thread.
  uint32_t count = 0;          // As in Wait.
  uint64_t nanos = 0;          // The wait's length so far.
  RuntimeAddress lock;         // A futex, or zero.
  std::string_view waker;      // Such as kStillWaiting.
};

struct CopiedStack;

struct SampleRecord {
  size_t event = 0;
  uint16_t cpu_mode = PERF_RECORD_MISC_CPUMODE_UNKNOWN;
  RuntimeAddress ip;
  int32_t pid = -1;
  int32_t tid = -1;
  int32_t cpu = -1;
  uint64_t time = 0;
  uint64_t period = 1;
  RuntimeAddress address;
  uint64_t weight = 0;
  uint64_t data_source = 0;
  uint64_t cgroup_id = 0;
  std::span<const uint64_t> callchain;  // With its context markers.
  std::span<const perf_branch_entry> branches;
  // The branch records are the user call stack (LBR call-stack mode).
  bool branches_are_callers = false;
  SampledRegisters user_registers;
  SampledRegisters interrupt_registers;
  Bytes user_stack;  // The valid bytes only, from the user stack pointer up, in the target's byte order.
  uint32_t user_stack_asked = 0;                  // How many the kernel was asked for.
  std::shared_ptr<const CopiedStack> more_stack;  // What the BPF program copied besides.
  bool precise = false;  // `ip` is from the hardware's own record, and the stack from a later interrupt.
  bool trimmed = false;  // Shortened or stripped of its stack under overload.
  // Stands for the user stack where there is none to unwind, as `[stack not sampled]` does.
  std::string_view root_label;
  Bytes copied;  // What the BPF program copied for a runtime at this sample, aligned to eight bytes.
  // If not zero, the stack was read from /proc, in the wait after this many turns of the thread on a CPU.
  uint64_t blocked_turn = 0;
  const SampledWait* wait = nullptr;  // Only for --wall and --off-cpu. OwnedSample does not keep it.
};

struct MmapRecord {
  int32_t pid = -1;
  int32_t tid = -1;
  uint64_t time = 0;
  bool kernel = false;
  bool guest = false;
  bool executable = true;
  RuntimeAddress start;
  uint64_t length = 0;
  FileOffset offset;
  std::string_view path;
  // The file is known by its build id, or by device and inode, or (in old recordings) not at all.
  Bytes build_id;
  uint32_t device_major = 0;
  uint32_t device_minor = 0;
  uint64_t inode = 0;
  uint32_t generation = 0;  // Of the inode. Zero if it is not known.
};

struct CommRecord {
  int32_t pid = -1;
  int32_t tid = -1;
  uint64_t time = 0;
  std::string_view comm;
  bool exec = false;
};

struct TaskRecord {
  int32_t pid = -1;
  int32_t tid = -1;
  int32_t parent_pid = -1;
  int32_t parent_tid = -1;
  uint64_t time = 0;
  // perf made this fork up for a task that already ran, and the task's own mappings follow.
  bool synthesized = false;
};

struct KsymbolRecord {
  RuntimeAddress start;
  uint32_t length = 0;
  bool removed = false;
  std::string_view name;
};

struct SwitchRecord {
  int32_t pid = -1;
  int32_t tid = -1;
  uint64_t time = 0;
  bool out = false;
  bool preempted = false;
};

// Takes records in time order.
class RecordSink {
 public:
  virtual ~RecordSink() = default;

  virtual void OnSample(const SampleRecord& /*sample*/) {}
  virtual void OnMmap(const MmapRecord& /*mmap*/) {}
  virtual void OnComm(const CommRecord& /*comm*/) {}
  virtual void OnFork(const TaskRecord& /*task*/) {}
  virtual void OnExit(const TaskRecord& /*task*/) {}
  virtual void OnKsymbol(const KsymbolRecord& /*symbol*/) {}
  virtual void OnCgroup(uint64_t /*id*/, std::string_view /*path*/) {}
  virtual void OnSwitch(const SwitchRecord& /*change*/) {}
  virtual void OnDeferredCallchain(uint64_t /*cookie*/, std::span<const uint64_t> /*user_frames*/) {}
  // Records of any kind were lost, mappings perhaps among them.
  virtual void OnLost(size_t /*event*/, uint64_t /*count*/) {}
  virtual void OnThrottle(size_t /*event*/) {}
};

// A sink in front of another, to which goes all that it does not override.
class ForwardingSink : public RecordSink {
 public:
  explicit ForwardingSink(RecordSink& next) : next_(next) {}

  void OnSample(const SampleRecord& sample) override { next_.OnSample(sample); }
  void OnMmap(const MmapRecord& mmap) override { next_.OnMmap(mmap); }
  void OnComm(const CommRecord& comm) override { next_.OnComm(comm); }
  void OnFork(const TaskRecord& task) override { next_.OnFork(task); }
  void OnExit(const TaskRecord& task) override { next_.OnExit(task); }
  void OnKsymbol(const KsymbolRecord& symbol) override { next_.OnKsymbol(symbol); }
  void OnCgroup(uint64_t id, std::string_view path) override { next_.OnCgroup(id, path); }
  void OnSwitch(const SwitchRecord& change) override { next_.OnSwitch(change); }
  void OnLost(size_t event, uint64_t count) override { next_.OnLost(event, count); }
  void OnThrottle(size_t event) override { next_.OnThrottle(event); }

 private:
  RecordSink& next_;
};

}  // namespace ptop
