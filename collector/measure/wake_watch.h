#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/token_bucket.h"
#include "collector/measure/thread_tracker.h"
#include "collector/measure/wake_events.h"
#include "collector/records/record_decoder.h"

namespace ptop {

// Decides which wake-ups are worth their cost. Reader thread only.
//
// Calm threads have every waker's stack taken. Busy ones have that only for a wait that is seen to last. The
// bare times of all wake-ups are taken only while threads are short of CPUs: otherwise the kernel's totals
// tell well enough how much of a wait was for a CPU.
class WakeWatch {
 public:
  // `stack_attr` says what a sample with a stack holds.
  WakeWatch(WakeTracepoint tracepoint, const perf_event_attr& stack_attr, const RingSet& rings,
            const EventOpener& open_event, const std::set<int>& cpus, bool follows_new_threads);

  // After each closing of the ledgers, and at the start.
  void Review(const ThreadTracker& threads, bool starved, uint64_t now);
  // Every few milliseconds: gets ready for the wakers of busy threads that have been blocked for some time.
  void Await(const ThreadTracker& threads, uint64_t now);
  void Stop();

  // Of a record in a ring of switches.
  int WokenBy(const RingRecord& record) const;
  // Of a sample with a stack, if it is of these events.
  std::optional<int> Claim(const RingRecord& record);
  // For such a sample.
  void Decode(const RingRecord& record, RecordSink& sink) {
    decoder_.Decode(record.bytes, sink).IgnoreError();
  }
  // Samples were lost, so nobody knows what is left of the allowances.
  void OnLost();
  void CountStranger() { ++strangers_; }
  // Why the events could not be opened, or zero.
  int error() const { return error_; }

 private:
  const WakeTracepoint tracepoint_;
  const perf_event_attr stack_attr_;
  const std::set<int>& cpus_;
  const bool follows_new_threads_;
  RecordDecoder decoder_;
  // The kernel takes long to remove a tracepoint's last event, so one that is never enabled stays open.
  UniqueFd anchor_;
  WakeEvents calm_, times_;
  // The same few threads wait again and again, so their events are kept. The latest are first.
  std::list<WakeEvents> awaited_;
  const RingSet& rings_;
  const EventOpener& open_event_;
  int calm_allowance_ = 0;
  bool calm_is_in_doubt_ = false;
  std::vector<int> busy_;
  uint64_t awaited_since_ = 0;  // The latest start of the waits that `awaited_` is for.
  // In nanoseconds of the reader's time.
  TokenBucket young_wait_allowance_{20e6, 3e6}, old_wait_allowance_{100e6, 15e6};
  std::optional<int> newest_, next_newest_;
  uint64_t arrivals_ = 0;
  uint64_t strangers_ = 0;
  uint64_t wants_times_until_ = 0;
  int error_ = 0;
};

}  // namespace ptop
