#include "collector/live/multiplex_meter.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"

namespace ptop {
namespace {

// Less than both of these is the kernel's own delay in scheduling an event.
constexpr int64_t kLeastMultiplexedNanos = kNanosPerMilli;
constexpr int64_t kLeastMultiplexedPercent = 1;

}  // namespace

std::vector<MultiplexMeter::Reading> MultiplexMeter::ReadingsOf(const EventSet& events) {
  std::vector<Reading> readings;
  for (const EventDescriptor& descriptor : events.descriptors())
    readings.push_back({descriptor.id, descriptor.event, descriptor.place, events.Read(descriptor)});
  return readings;
}

// A task has one descriptor for each CPU, and each reports the task's time on all CPUs as enabled. So the
// task's time is counted once, less what it spent on CPUs where the event is not open.
void MultiplexMeter::Add(std::span<const Reading> sampling, std::span<const Reading> tracking) {
  absl::flat_hash_map<uint64_t, EventReading> before = std::exchange(latest_, {});
  const auto gain_of = [&](const Reading& reading) {
    const EventReading earlier = before[reading.id];
    const EventReading& now = latest_[reading.id] = reading.totals.evicted ? earlier : reading.totals;
    return Sums{std::max<int64_t>(static_cast<int64_t>(now.enabled_nanos - earlier.enabled_nanos), 0),
                static_cast<int64_t>(now.running_nanos - earlier.running_nanos)};
  };
  absl::flat_hash_map<int, int64_t> anywhere;                // By thread.
  absl::flat_hash_map<std::pair<int, int>, int64_t> on_cpu;  // By thread and CPU.
  for (const Reading& reading : tracking) {
    const Sums gain = gain_of(reading);
    anywhere[reading.place.tid] = std::max(anywhere[reading.place.tid], gain.wanted_nanos);
    on_cpu[{reading.place.tid, reading.place.cpu}] += gain.running_nanos;
  }
  struct TaskTime {
    int64_t enabled = INT64_MAX;
    int64_t where_open = 0;
  };
  absl::flat_hash_map<std::pair<size_t, int>, TaskTime> tasks;  // By event and thread.
  for (const Reading& reading : sampling) {
    const Sums gain = gain_of(reading);
    const int tid = reading.place.tid;
    evicted_ |= reading.totals.evicted;
    sums_[reading.event].running_nanos += gain.running_nanos;
    if (tid < 0) {
      sums_[reading.event].wanted_nanos += gain.wanted_nanos;
    } else {
      TaskTime& task = tasks[{reading.event, tid}];
      task.enabled = std::min(task.enabled, gain.wanted_nanos);
      task.where_open += on_cpu[{tid, reading.place.cpu}];
    }
  }
  for (const auto& [key, task] : tasks) {
    const int64_t elsewhere = std::clamp<int64_t>(anywhere[key.second] - task.where_open, 0, task.enabled);
    sums_[key.first].wanted_nanos += task.enabled - elsewhere;
  }
}

std::vector<CounterTime> MultiplexMeter::Times() const {
  std::vector<CounterTime> times;
  for (const Sums& sums : sums_) {
    const int64_t gap = sums.wanted_nanos - sums.running_nanos;
    const bool real =
        gap >= kLeastMultiplexedNanos && gap >= sums.wanted_nanos / 100 * kLeastMultiplexedPercent;
    times.push_back({static_cast<uint64_t>(std::max(sums.wanted_nanos, sums.running_nanos)),
                     static_cast<uint64_t>(real ? gap : 0)});
  }
  return times;
}

std::optional<Note> MultiplexMeter::Advice() const {
  if (evicted_)
    return Note("a pinned event found no free counter, so the kernel stopped it; leave out :D",
                Note::kWholeProfile);
  double worst = 0;
  for (const CounterTime& time : Times()) {
    if (time.multiplexed_nanos != 0)
      worst = std::max(worst, 100.0 * time.multiplexed_nanos / time.enabled_nanos);
  }
  if (worst == 0) return std::nullopt;
  return Note(
      "there are more events than free counters, so they are multiplexed; choose fewer, or free the "
      "watchdog's with: sudo sysctl kernel.nmi_watchdog=0",
      worst);
}

}  // namespace ptop
