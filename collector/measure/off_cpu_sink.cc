#include "collector/measure/off_cpu_sink.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "collector/records/owned_sample.h"

namespace ptop {
namespace {

constexpr uint64_t kLongBlockNanos = 10 * kNanosPerMilli;
constexpr uint64_t kLongestExitNanos = 5 * kNanosPerSecond;
// Waits with no stack are spread over later sampled waits at twice their fair rate, so that none is left.
constexpr double kCatchUpFactor = 2;
constexpr size_t kMostSavedStackBytes = size_t{24} << 20;
constexpr size_t kCrowdedSavedStackBytes = 1024;

}  // namespace

// Counts its bytes in `total_bytes` while it lives.
class OffCpuSink::SavedSample : public OwnedSample {
 public:
  SavedSample(const SampleRecord& sample, size_t& total_bytes)
      : OwnedSample(total_bytes < kMostSavedStackBytes ? sample : Shortened(sample)),
        total_bytes_(total_bytes) {
    total_bytes_ += bytes();
  }
  ~SavedSample() { total_bytes_ -= bytes(); }

 private:
  static SampleRecord Shortened(SampleRecord sample) {
    sample.trimmed |= sample.user_stack.size() > kCrowdedSavedStackBytes;
    sample.user_stack = sample.user_stack.first(std::min(kCrowdedSavedStackBytes, sample.user_stack.size()));
    return sample;
  }

  size_t& total_bytes_;
};

OffCpuSink::OffCpuSink(RecordSink& next, KernelStackReader kernel_stack_of)
    : ForwardingSink(next), kernel_stack_of_(std::move(kernel_stack_of)) {}

OffCpuSink::~OffCpuSink() = default;

// A switch's sample comes just before its record.
void OffCpuSink::OnSample(const SampleRecord& sample) {
  if (sample.tid <= 0) return;
  Thread& thread = threads_[sample.tid];
  thread.blocked_since = 0;
  thread.stack = std::make_unique<SavedSample>(sample, saved_bytes_);
}

void OffCpuSink::OnSwitch(const SwitchRecord& change) {
  if (change.tid <= 0) return;
  Thread& thread = threads_[change.tid];
  thread.pid = change.pid;
  if (!change.out && thread.blocked_since != 0) EndBlock(change.tid, thread, change.time);
  const bool blocks = change.out && !change.preempted && thread.exited_at == 0;
  // One that we took for blocked, and that leaves a CPU, was not.
  if (!blocks || thread.blocked_since != 0) thread.stack.reset();
  thread.blocked_since = blocks ? change.time : 0;
}

void OffCpuSink::EndBlock(int tid, Thread& thread, uint64_t now) {
  uint64_t nanos = now - std::min(now, thread.blocked_since);
  const bool is_short = nanos < kLongBlockNanos;
  if (!thread.stack && is_short) {
    thread.without_stack += static_cast<double>(nanos);
    thread.unassigned += nanos;
    return;
  }
  if (!thread.stack) thread.stack = Labelled({thread.pid, tid}, kStackNotSampled, {});
  if (is_short && nanos > 0 && thread.stack->record().root_label.empty()) {
    thread.with_stack += static_cast<double>(nanos);
    thread.idle_since_credit = false;
    const auto share = static_cast<uint64_t>(kCatchUpFactor * static_cast<double>(nanos) *
                                             thread.without_stack / thread.with_stack);
    const uint64_t assigned = std::min(share, thread.unassigned);
    thread.unassigned -= assigned;
    estimated_nanos_ += assigned;
    nanos += assigned;
  }
  Emit(*thread.stack, nanos, now);
}

void OffCpuSink::Emit(const SavedSample& stack, uint64_t nanos, uint64_t now) {
  if (nanos == 0) return;
  SampleRecord sample = stack.record();
  sample.period = nanos;
  sample.time = now;
  total_nanos_ += nanos;
  if (sample.root_label == kStackNotSampled) estimated_nanos_ += nanos;
  ForwardingSink::OnSample(sample);
}

std::unique_ptr<OffCpuSink::SavedSample> OffCpuSink::Labelled(TaskId task, std::string_view label,
                                                              std::vector<uint64_t> kernel_stack) {
  SampleRecord sample{
      .cpu_mode = PERF_RECORD_MISC_USER, .pid = task.pid, .tid = task.tid, .root_label = label};
  if (!kernel_stack.empty()) {
    sample.cpu_mode = PERF_RECORD_MISC_KERNEL;
    sample.ip = {kernel_stack.front()};
    kernel_stack.insert(kernel_stack.begin(), PERF_CONTEXT_KERNEL);
    sample.callchain = kernel_stack;
  }
  return std::make_unique<SavedSample>(sample, saved_bytes_);
}

void OffCpuSink::SettleUnassigned(int tid, Thread& thread, uint64_t now) {
  if (thread.unassigned == 0) return;
  Emit(*Labelled({thread.pid, tid}, kStackNotSampled, {}), std::exchange(thread.unassigned, 0), now);
  thread.with_stack = thread.without_stack = 0;
}

void OffCpuSink::OnFork(const TaskRecord& task) {
  threads_.erase(task.tid);
  ForwardingSink::OnFork(task);
}

// Per-CPU events still see it leave the CPU, for good.
void OffCpuSink::OnExit(const TaskRecord& task) {
  Thread& thread = threads_[task.tid];
  SettleUnassigned(task.tid, thread, task.time);
  thread = {.exited_at = task.time};
  exited_.push_back(task.tid);
  ForgetExited(task.time);
  ForwardingSink::OnExit(task);
}

void OffCpuSink::ForgetExited(uint64_t now) {
  for (; !exited_.empty(); exited_.pop_front()) {
    const auto thread = threads_.find(exited_.front());
    if (thread == threads_.end() || thread->second.exited_at == 0) continue;
    if (thread->second.exited_at + kLongestExitNanos > now) return;
    threads_.erase(thread);
  }
}

void OffCpuSink::OnComm(const CommRecord& comm) {
  // It may have taken over the number of a leader that exited.
  if (comm.exec) threads_[comm.tid].exited_at = 0;
  ForwardingSink::OnComm(comm);
}

void OffCpuSink::AddAlreadyBlocked(TaskId task, uint64_t since) {
  threads_[task.tid] = {.pid = task.pid,
                        .blocked_since = since,
                        .stack = Labelled(task, kBlockedBeforeAttach, kernel_stack_of_(task.tid))};
}

void OffCpuSink::Credit(uint64_t now, bool last) {
  for (auto& [tid, thread] : threads_) {
    const uint64_t nanos = thread.blocked_since == 0 ? 0 : now - std::min(now, thread.blocked_since);
    if (nanos >= kLongBlockNanos || (last && nanos > 0)) {
      if (!thread.stack) thread.stack = Labelled({thread.pid, tid}, kStackNotSampled, kernel_stack_of_(tid));
      Emit(*thread.stack, nanos, now);
      thread.blocked_since = now;
    }
    if (last || thread.idle_since_credit) SettleUnassigned(tid, thread, now);
  }
  absl::erase_if(threads_, [&](auto& entry) {
    Thread& thread = entry.second;
    const bool idle = std::exchange(thread.idle_since_credit, true);
    return last || (idle && thread.blocked_since == 0 && !thread.stack && thread.exited_at == 0);
  });
}

double OffCpuSink::EstimatedPercent() const {
  return total_nanos_ == 0
             ? 0
             : 100.0 * static_cast<double>(estimated_nanos_) / static_cast<double>(total_nanos_);
}

}  // namespace ptop
