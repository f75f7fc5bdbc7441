#include "collector/measure/measurement.h"

#include "collector/measure/blocked_stacks.h"
#include "collector/measure/off_cpu_sink.h"
#include "collector/measure/stack_rationer.h"
#include "collector/proc/task_status.h"

namespace ptop {
namespace {

// The time from blocking to running again: lengths from switch records, stacks from a sample at each switch.
class OffCpuMeasurement : public Measurement {
 public:
  Status Prepare(SamplingOptions& options, const Scope& scope, const KernelAccess& access) override {
    if (scope.kind == Scope::Kind::kMachine || !scope.cpus.empty())
      return UsageError("--off-cpu needs -p, -t, -u, -G or a command, and takes no -a or -C");
    if (options.HasRate() || !options.events.empty())
      return UsageError("--off-cpu measures every context switch, so it takes no -e, -F or -c");
    if (!access.kernel) return access.policy.Refusal("--off-cpu", 1);
    options.events = {"context-switches/name=off-cpu/"};
    options.period = 1;
    options.switch_records = true;
    return OkStatus();
  }
  void Describe(EventDescription& event) const override {
    event.unit = Unit::kElapsedNanoseconds;
    event.fixed_period = 0;
  }

  void OnRead(const RingRecord& record) override {
    if (record.header.type == PERF_RECORD_SAMPLE) rationer_.Count(record.id);
  }
  std::optional<uint64_t> Ration(const EventSet& sampling, uint64_t now) override {
    return rationer_.Enforce(sampling, now);
  }
  // A missing stack loses no time; a missing switch does.
  std::optional<uint64_t> LostRecords(const RecordReader& reader) const override {
    return reader.lost_records(RingKind::kSwitches);
  }

  RecordSink& SinkBefore(RecordSink& resolver) override {
    return sink_.emplace(resolver, [this](int tid) { return blocked_stacks_.Of(tid); });
  }
  void Begin(const std::vector<TaskId>& tasks, uint64_t time) override {
    for (const TaskId task : tasks) {
      const std::optional<TaskStatus> status = ReadTaskStatus(task.tid);
      if (status && status->state != 'R' && !status->exited()) sink_->AddAlreadyBlocked(task, time);
    }
  }
  std::vector<Note> Settle(uint64_t time, bool last) override {
    sink_->Credit(time, last);
    if (sink_->EstimatedPercent() < 1) return {};
    return {Note(
        fmt::format("the target switches too often to take every stack: the total is exact, but {:.0f}% of "
                    "it is placed by estimate",
                    sink_->EstimatedPercent()),
        sink_->EstimatedPercent(), "estimated stacks")};
  }

 private:
  StackRationer rationer_;
  BlockedStacks blocked_stacks_;
  std::optional<OffCpuSink> sink_;
};

}  // namespace

std::unique_ptr<Measurement> Measurement::Of(Measured measured) {
  return measured == Measured::kOffCpu ? std::make_unique<OffCpuMeasurement>()
                                       : std::make_unique<Measurement>();
}

}  // namespace ptop
