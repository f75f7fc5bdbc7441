#include "collector/measure/stall_measurement.h"

#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "collector/measure/stall_watch.h"
#include "collector/proc/sample_clock.h"

namespace ptop {
namespace {

class StallMeasurement : public Measurement {
 public:
  void Describe(std::vector<EventDescription>& events) override {
    settings_ = {.stall_event = events.size(),
                 .periods_are_time = IsTime(events[0].unit),
                 .cpus = std::thread::hardware_concurrency()};
    events.push_back({std::string(kStallEvent), Unit::kElapsedNanoseconds, events[0].has_stacks});
  }
  RecordSink& SinkBefore(ElapsedTimeSink& resolver) override {
    return watch_.emplace(resolver, probe_, settings_);
  }
  void Tick(uint64_t now) override {
    if (watch_) watch_->Look(now);
  }
  std::vector<Note> Settle(uint64_t /*time*/, bool last) override {
    // /proc tells of the present, however far the records lag.
    return watch_ ? watch_->Settle(SampleClockNanos(), last) : std::vector<Note>();
  }

 private:
  StallWatch::Settings settings_;
  ThreadProbe probe_;
  std::optional<StallWatch> watch_;
};

}  // namespace

std::unique_ptr<Measurement> MakeStallMeasurement() { return std::make_unique<StallMeasurement>(); }

}  // namespace ptop
