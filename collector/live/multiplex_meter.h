#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/note.h"
#include "collector/rings/event_set.h"

namespace ptop {

// From the start, for one event.
struct CounterTime {
  uint64_t enabled_nanos = 0;
  uint64_t multiplexed_nanos = 0;  // Of that, without a counter.
};

// With more events than counters, the kernel multiplexes them. This measures how long each event had no
// counter. If readings disagree, it underestimates. Holds an entry for each open descriptor.
class MultiplexMeter {
 public:
  struct Reading {
    uint64_t id = 0;
    size_t event = 0;
    EventPlace place;
    EventReading totals;
  };

  static std::vector<Reading> ReadingsOf(const EventSet& events);

  explicit MultiplexMeter(size_t events) : sums_(events) {}

  // `tracking` is a software event in the same places, which never waits for a counter.
  void Add(std::span<const Reading> sampling, std::span<const Reading> tracking);
  std::vector<CounterTime> Times() const;
  // What to do about it, if there is any.
  std::optional<Note> Advice() const;

 private:
  struct Sums {
    int64_t wanted_nanos = 0;
    int64_t running_nanos = 0;
  };

  std::vector<Sums> sums_;
  absl::flat_hash_map<uint64_t, EventReading> latest_;  // By id.
  bool evicted_ = false;
};

}  // namespace ptop
