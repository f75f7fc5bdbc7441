#include "collector/live/target_cpu_time.h"

#include <algorithm>

#include "base/clock.h"

namespace ptop {
namespace {

constexpr uint64_t kMeterRestPerWork = 500;

}  // namespace

TargetCpuTime::TargetCpuTime(TargetEvents& events)
    : events_(events), meter_(CpuMeter::Of(events.scope())), ledger_(events.plan().NanosPerSample()) {}

void TargetCpuTime::Start() {
  last_ = Take();
  running_ = true;
}

void TargetCpuTime::Stop() {
  Update();
  running_ = false;
}

void TargetCpuTime::UpdateIfDue(uint64_t now) {
  // The other meters are one file each.
  if (now >= due_ || !events_.scope().PicksTasks()) Update();
}

void TargetCpuTime::Settle() {
  Update();
  ledger_.CloseWindow();
}

uint64_t TargetCpuTime::cpu_nanos() const {
  if (!running_) return ledger_.cpu_nanos();
  if (IsClockEvent(events_.plan().attr(0))) return ledger_.cpu_nanos() + SampledNanos() - last_.sampled_nanos;
  return ledger_.cpu_nanos() +
         static_cast<uint64_t>(cpus_in_use_ * static_cast<double>(NowNanos() - last_.time));
}

// On the whole machine, clock samples include idle time. Samples of cycles come at the set frequency however
// little runs, so their number is used only if there is nothing better.
uint64_t TargetCpuTime::SampledNanos() const {
  const bool telling = !meter_ || IsClockEvent(events_.plan().attr(0));
  return telling && events_.scope().kind != Scope::Kind::kMachine ? events_.SampledNanos() : 0;
}

TargetCpuTime::Reading TargetCpuTime::Take() {
  const uint64_t work_before = NowNanos(CLOCK_THREAD_CPUTIME_ID);
  Reading reading;
  const std::vector<int> pids = events_.TakeProcessesToMeter();
  if (meter_) reading.used = meter_->Read(pids, [this] { events_.Read(); });
  if (events_.escaped_processes() != 0) reading.tracked_nanos = events_.TrackedNanos();
  reading.time = NowNanos();
  due_ = reading.time + kMeterRestPerWork * (NowNanos(CLOCK_THREAD_CPUTIME_ID) - work_before);
  reading.sampled_nanos = SampledNanos();
  reading.lost = events_.LostSamples()[0];
  reading.ended_processes = events_.ended_processes();
  if (!meter_) reading.used.nanos = reading.sampled_nanos;
  return reading;
}

void TargetCpuTime::Update() {
  if (!running_) return;
  events_.Read();
  const Reading reading = Take();
  const CpuLedger::Entry entry = EntryFor(reading);
  ledger_.Add(entry);
  cpus_in_use_ = static_cast<double>(entry.used_nanos) / static_cast<double>(reading.time - last_.time + 1);
  last_ = reading;
}

CpuLedger::Entry TargetCpuTime::EntryFor(const Reading& reading) const {
  const perf_event_attr& attr = events_.plan().attr(0);
  const CpuTime used = Growth(last_.used, reading.used);
  const bool kernel_hidden = !events_.access().kernel;
  const bool escaped = events_.escaped_processes() != 0;
  CpuLedger::Entry entry{used.nanos, reading.sampled_nanos - last_.sampled_nanos};
  if (events_.samples_per_cpu() || !meter_) return entry;
  // What the user left out with :u or :k is not missing.
  const bool narrowed = attr.exclude_user || (attr.exclude_kernel && !kernel_hidden);
  if (IsClockEvent(attr) && !narrowed) {
    // Lost samples have a count of their own.
    const uint64_t lost = Growth(last_.lost, reading.lost) * events_.plan().NanosPerSample();
    entry.sampled_nanos += std::min(lost, Growth(entry.sampled_nanos, used.nanos));
    entry.may_be_blind = kernel_hidden || escaped || reading.ended_processes != last_.ended_processes;
    return entry;
  }
  // Samples of other events do not stand for a known time. So all CPU time counts as sampled, but for the
  // parts that the events are known not to see.
  entry.sampled_nanos = Growth(kernel_hidden ? used.kernel_nanos : 0, used.nanos);
  if (escaped)
    entry.sampled_nanos = std::min(entry.sampled_nanos, Growth(last_.tracked_nanos, reading.tracked_nanos));
  entry.may_be_blind = true;
  return entry;
}

}  // namespace ptop
