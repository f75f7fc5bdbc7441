#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/note.h"
#include "base/status.h"
#include "base/time_range.h"
#include "hists/profile_store.h"

namespace ptop {

// Something that happened, such as a stall.
struct TimelineMark {
  TimeRange range;
  std::string label;  // A word or two of safe text.
};

struct SourceState {
  std::string title;   // What is profiled: `whole machine`, `pid 12 (xz)`, a file's name.
  bool live = false;   // More samples may come.
  std::string ending;  // Why none will, if it was live: `pid 12 exited`.
  std::vector<Note> notes;
  std::string progress;  // Of work in the background, such as a download.
  std::optional<double> idle_percent;
};

// A source's past.
class Timeline {
 public:
  virtual ~Timeline() = default;

  virtual TimeRange Extent() = 0;
  // The part that was asked for; nothing while it follows the present.
  virtual std::optional<TimeRange> Selection() = 0;
  // The part that the store holds, if any. A selection grows to the edges of what is stored.
  virtual std::optional<TimeRange> Held() { return Selection(); }
  virtual Status Select(std::optional<TimeRange> range) = 0;
  // The shortest time that is worth selecting.
  virtual int64_t GrainNanos() = 0;
  // Period for each nanosecond, so busy CPUs for CPU time, in equal steps across the range; nothing for a
  // gap.
  virtual std::vector<std::optional<double>> Load(TimeRange range, size_t steps) = 0;
  virtual Unit LoadUnit() { return Unit::kCpuNanoseconds; }
  struct Past {
    std::shared_ptr<ProfileStore> store;
    bool is_finest = true;  // Else a shorter range may come in more detail.
  };
  // A store whose log covers the range. The selection stays as it is.
  virtual StatusOr<Past> PastOf(TimeRange range) = 0;
  // Those that touch the range, oldest first.
  virtual std::vector<TimelineMark> Marks(TimeRange /*range*/) { return {}; }
};

// Live sampling, a file or a daemon: what every view reads. Main thread only.
class ProfileSource {
 public:
  virtual ~ProfileSource() = default;

  // Valid until the next Refresh or Timeline::Select.
  virtual ProfileStore& store() = 0;
  virtual SourceState State() = 0;
  // Brings the store up to the present and ends its interval. Does nothing once there is no more.
  virtual Status Refresh() = 0;
  virtual void SetPaused(bool /*paused*/) {}
  // Turns readable when a Refresh is due ahead of time, as at the target's exit; Refresh clears it. May be
  // -1.
  virtual int wake_fd() const { return -1; }
  virtual Timeline* timeline() { return nullptr; }

  // Makes sure that samples hold all that the query sorts or filters by, or says why they cannot. It points
  // register keys at their places in the samples.
  Status Serve(Query& query);

 private:
  // What its samples hold.
  virtual const Needs& provided() const = 0;
  // For a key that needs more: starts to collect that, or gives the reason and the remedy.
  virtual Status Provide(const SortKey& key) = 0;
};

}  // namespace ptop
