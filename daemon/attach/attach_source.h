#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "collector/proc/cgroup_filter.h"
#include "daemon/attach/client.h"
#include "daemon/packed_profile.h"
#include "daemon/stalls.h"
#include "hists/profile_source.h"

namespace ptop {

struct AttachOptions {
  std::string socket;
  CgroupFilter filter;
  StoreOptions store;
  std::string state_directory;  // Read in place of asking a daemon. It has no present.
  // Unless it is zero, the present is about this long: it starts with history, and slides.
  int64_t recent_nanos = 0;
  uint64_t time_slice_nanos = Needs().time_slice_nanos;
  StallView stalls = StallView::kHidden;
};

// A daemon's present or past. It holds no connection, so a restart of the daemon costs it only the samples
// that were never taken. Main thread only.
class AttachSource : public ProfileSource, public Timeline {
 public:
  // Without `window` it follows the present, or shows all of a state directory.
  static StatusOr<std::unique_ptr<AttachSource>> Open(AttachOptions options, std::optional<TimeRange> window);

  // An error that says what history there is, if none of it is in the selected window.
  Status CheckWindowHasHistory() const;

  ProfileStore& store() override { return *store_; }
  SourceState State() override;
  Status Refresh() override;
  void SetPaused(bool paused) override;
  Timeline* timeline() override { return this; }

  TimeRange Extent() override { return latest_.summary.extent; }
  std::optional<TimeRange> Selection() override { return selection_; }
  std::optional<TimeRange> Held() override;
  Status Select(std::optional<TimeRange> range) override;
  int64_t GrainNanos() override { return 10 * kNanosPerSecond; }
  std::vector<std::optional<double>> Load(TimeRange range, size_t steps) override;
  StatusOr<Past> PastOf(TimeRange range) override;
  std::vector<TimelineMark> Marks(TimeRange range) override;

 private:
  // Before the filter.
  struct Losses {
    void Count(const Profile& profile);

    bool has_every_wait = false;
    size_t damaged_profiles = 0;
    uint64_t samples = 0, without_pid = 0, without_cgroup = 0;
  };

  explicit AttachSource(AttachOptions options) : options_(std::move(options)) {}

  bool has_daemon() const { return options_.state_directory.empty(); }
  const Needs& provided() const override { return provided_; }
  Status Provide(const SortKey& key) override;
  StatusOr<DaemonReply> Send(const protocol::Request& request) const;
  std::vector<Profile> Unpack(std::vector<std::string> packed_profiles, Losses& losses) const;
  // Gives the reply's profiles, filtered, and keeps the rest of it.
  StatusOr<std::vector<Profile>> Ask(const protocol::Request& request);
  void Rebuild(const std::vector<Profile>& profiles);
  void Add(const Profile& profile);
  void AddReply(const std::vector<Profile>& profiles);
  void KeepPlace();
  bool slides() const { return !selection_ && options_.recent_nanos > 0; }
  Status LoadRecent();
  void Slide(std::vector<Profile> news);
  void ReplayRecent();
  void AddStallNote(std::vector<Note>& notes) const;
  void AddLossNotes(std::vector<Note>& notes) const;
  void AddWindowNotes(std::vector<Note>& notes) const;

  const AttachOptions options_;
  Needs provided_ = kStoredNeeds;
  std::unique_ptr<ProfileStore> store_;
  DaemonReply latest_;
  std::optional<TimeRange> selection_;
  std::string absence_;  // Why the daemon did not answer last time.
  bool paused_ = false;
  std::vector<TimeRange> stalls_;  // As of the last Load.

  // Of what the store holds.
  TimeRange covered_;
  uint64_t sampled_nanos_ = 0;
  EventCounts counts_;
  uint64_t hidden_stall_nanos_ = 0;
  Losses losses_;
  bool missed_ = false;
  std::vector<Profile> recent_;  // While it slides. The oldest is first.
  bool recent_is_stale_ = false;
  int64_t history_end_ = 0;  // The first news may repeat what came from history, up to this time.

  // The place in the daemon's live feed.
  uint64_t run_ = 0;
  uint64_t place_ = 0;
  uint64_t refreshed_at_ = 0;
};

}  // namespace ptop
