#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"
#include "collector/events/event_spec.h"
#include "collector/plan/event_opener.h"
#include "collector/plan/kernel_access.h"
#include "collector/rings/ring_set.h"

namespace ptop {

// The scheduler's tracepoint for a wake-up. It fires in the waker, so its sample has the waker's stack.
struct WakeTracepoint {
  // Or why it cannot be used.
  static StatusOr<WakeTracepoint> Find(const EventDirectories& directories, const KernelAccess& access);

  // Who is being woken, by the raw data of a sample.
  int WokenIn(Bytes raw) const;

  uint64_t id = 0;
  size_t tid_offset = 0;
};

// A filter for the tracepoint, short enough for every wake-up on the machine to be put through it. It passes
// none of `unwanted`, and as far as it can all of `wanted`, and any thread above `newest`. It may pass
// others.
std::string WakeFilter(std::vector<int> wanted, std::vector<int> unwanted, std::optional<int> newest);

// That tracepoint on every CPU, for some threads. Reader thread only.
class WakeEvents {
 public:
  WakeEvents(const perf_event_attr& attr, RingKind kind, const RingSet& rings, const EventOpener& open_event)
      : attr_(attr), kind_(kind), rings_(rings), open_event_(open_event) {}

  // In place of those before. Unless `allowance` is zero, the kernel stops each after so many samples, so a
  // thread that turns busy costs no more than that. With the same filter, it only renews that allowance:
  // opening a tracepoint is slow. Gives errno, or zero.
  int Open(const std::set<int>& cpus, const std::string& filter, int allowance);
  void Close();
  // Whether a sample is one of its own, which it then counts.
  bool Claim(uint64_t id);

  const std::string& filter() const { return filter_; }
  uint64_t samples() const { return samples_; }  // Since the last Open.

 private:
  struct Event {
    UniqueFd fd;
    uint64_t id = 0;
    int allowance = 0;  // What is left of it.
  };

  int Replace(const std::set<int>& cpus, const std::string& filter);

  const perf_event_attr attr_;
  const RingKind kind_;
  const RingSet& rings_;
  const EventOpener& open_event_;
  std::vector<Event> events_;    // By id.
  std::vector<Event> replaced_;  // Closed, but they may have samples in the rings yet.
  std::string filter_;
  uint64_t samples_ = 0;
};

}  // namespace ptop
