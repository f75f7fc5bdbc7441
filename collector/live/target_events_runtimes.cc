// The part of TargetEvents that does what languages' runtimes ask of sampling.
#include <absl/container/flat_hash_set.h>

#include <cerrno>

#include "base/log.h"
#include "base/short_slice.h"
#include "collector/live/target_events.h"

namespace ptop {
namespace {

constexpr int kMostReopeningRounds = 4;
constexpr uint64_t kMostWakeUpsPerSecond = 4000;

std::vector<EventSpec> CopyOutputEvent(const KernelAccess& access) {
  perf_event_attr attr = access.Quiet();
  attr.config = PERF_COUNT_SW_BPF_OUTPUT;
  attr.sample_type = kLiveSampleType | PERF_SAMPLE_RAW;
  attr.sample_period = 1;
  return {{.name = "bpf-output", .encodings = {{attr}}}};
}

}  // namespace

Status TargetEvents::OpenCopyOutput(int cpu) {
  if (const OpenFailure failure = copy_outputs_->Open({.cpu = cpu})) return Explain(failure, -1);
  const EventDescriptor& output = copy_outputs_->descriptors().back();
  reader_.AddCopyId(output.id);
  const int error = resolver_.runtime_link().SetOutput(cpu, output.fd.get());
  return error == 0 ? OkStatus()
                    : Failure("the BPF program cannot write on CPU {}: {}", cpu, ErrnoText(error));
}

void TargetEvents::ServeRuntimes() {
  RuntimeLink& link = resolver_.runtime_link();
  RuntimeLink::Demands wanted = link.demands();
  // Per-CPU events would wake ptop for all that runs on the machine.
  if (per_cpu_ && plan_.SamplesPerSecond() * cpus_.size() > kMostWakeUpsPerSecond)
    wanted.wake_at_each_sample = false;
  if (std::exchange(served_, wanted) == wanted) return;
  if (wanted.wake_at_each_sample) AskForShortSlices();

  Status status;
  if (wanted.program_fd >= 0 && !copy_outputs_) {
    copy_outputs_.emplace(CopyOutputEvent(access_), RingKind::kSamples, rings_, open_event_).SetEnabled(true);
    for (const int cpu : cpus_) status.Update(OpenCopyOutput(cpu));
  }
  if (wanted.stack_ring_fd >= 0 && !reader_.stack_pieces().is_open()) {
    if (reader_.stack_pieces().Open(wanted.stack_ring_fd)) {
      rings_.Watch(wanted.stack_ring_fd);
    } else {
      status.Update(Failure("the ring of stacks cannot be mapped: {}", ErrnoText(errno)));
    }
  }
  SamplingPlan plan = plan_;
  for (EventSpec& event : plan.events) {
    event.program_fd = wanted.program_fd;
    for (EventEncoding& encoding : event.encodings) encoding.attr.wakeup_events = wanted.wake_at_each_sample;
  }
  if (status.ok()) status = per_cpu_ ? ReopenPerCpu(std::move(plan)) : ReopenPerTask(std::move(plan));
  if (status.ok()) return;
  Log(LogLevel::kDebug, "the events stay as they were: {}", MessageOf(status));
  if (wanted.program_fd >= 0) link.GiveUpCopier(EOPNOTSUPP);
}

// A thread that is born meanwhile inherits the new events only if its creator has them by then.
Status TargetEvents::ReopenPerTask(SamplingPlan plan) {
  EventSet next(plan.events, RingKind::kSamples, rings_, open_event_);
  next.TakeTurns(sampling_.turns());
  absl::flat_hash_set<int> opened;
  for (int round = 0; round < kMostReopeningRounds; ++round) {
    Read();
    const size_t before = opened.size();
    for (const TaskId task : followed_.Living()) {
      if (!opened.insert(task.tid).second) continue;
      if (round > 0) reader_.ExpectTwins();
      for (const int cpu : task_cpus_) {
        const OpenFailure failure =
            next.Open({.cpu = cpu, .tid = task.tid, .inherit = scope_.inherit && plan.inheritable});
        if (failure && failure.error != ESRCH && failure.error != EACCES) return Explain(failure, -1);
      }
    }
    if (opened.size() == before) break;
  }
  ReplaceSampling(std::move(next), std::move(plan));
  return OkStatus();
}

}  // namespace ptop
