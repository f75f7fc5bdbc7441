#pragma once

#include <absl/container/node_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/note.h"
#include "collector/measure/thread_probe.h"
#include "collector/records/elapsed_time.h"

namespace ptop {

// Finds stalls without tracing any context switch: a thread that was busy a moment ago stays blocked or
// runnable for over a second. Samples tell which threads are busy, and only those that fall silent are looked
// up in /proc. Each stall becomes samples of an event of its own. Resolver thread only.
class StallWatch : public ForwardingSink {
 public:
  struct Settings {
    size_t stall_event = 0;
    bool periods_are_time = true;  // Those of event 0, whose samples tell who is busy.
    size_t cpus = 1;               // The limit on threads grows with them.
  };

  StallWatch(ElapsedTimeSink& next, ThreadProbe& probe, Settings settings)
      : ForwardingSink(next), sink_(next), probe_(probe), settings_(settings) {}

  void OnSample(const SampleRecord& sample) override;
  void OnComm(const CommRecord& comm) override;
  void OnExit(const TaskRecord& task) override;

  // Call it about twice a second; it ignores more.
  void Look(uint64_t now);
  // Passes on the time so far of the stalls that go on, and with `last` ends them. Gives the notes.
  std::vector<Note> Settle(uint64_t now, bool last);

 private:
  // A wait that may yet turn out too short to count.
  struct Stall {
    ThreadState state = ThreadState::kBlocked;
    uint64_t since = 0;
    uint64_t found_at = 0;
    uint64_t confirmed_at = 0;  // It is known to have lasted until then.
    SchedTimes first, latest;
    uint64_t credited_nanos = 0;
    uint32_t looks = 0;
    std::shared_ptr<HeldStack> stack;  // A blocked thread's. A runnable one has its latest sample.
    bool may_deadlock = false;
    bool is_never_rest = false;  // No thread waits like this for work.
  };
  struct Thread {
    TaskId task;
    uint64_t cgroup_id = 0;
    uint64_t sampled_at = 0;
    uint64_t sample_gap = 0;
    uint64_t looked_at = 0;
    double recent_cpu_nanos = 0;  // As of its latest sample.
    uint64_t busy_at = 0;         // Its latest sample at which that was much.
    bool wants_sample = true;
    std::shared_ptr<HeldStack> sample;
    std::optional<Stall> stall;
  };

  // These say whether the thread is still worth keeping.
  bool LookAt(Thread& thread, uint64_t now);
  bool Follow(Thread& thread, Stall& stall, uint64_t now);
  bool TakeStack(Thread& thread, Stall& stall, uint64_t now);

  void Begin(Thread& thread, const SchedTimes& times, uint64_t now);
  bool GoesOn(const Thread& thread, Stall& stall, const SchedTimes& times, uint64_t now);
  static uint64_t LengthAt(const Stall& stall, uint64_t time);
  std::shared_ptr<HeldStack> Hold(const Thread& thread, SampleRecord sample, const SampledWait& wait,
                                  uint64_t now);
  void Credit(const Thread& thread, Stall& stall, uint64_t length, uint64_t now);
  void End(Thread& thread, uint64_t length, uint64_t now);
  void Forget(int tid, uint64_t now);

  ElapsedTimeSink& sink_;
  ThreadProbe& probe_;
  const Settings settings_;
  absl::node_hash_map<int, Thread> threads_;
  uint64_t looked_at_ = 0;
  size_t stalls_ = 0;     // Counted afresh at each look.
  size_t unwatched_ = 0;  // The most at one look since the last Settle.
};

}  // namespace ptop
