#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "hists/profile_source.h"

namespace ptop {

// The past of a live run or a recording, from its store's log. The store goes on being fed; a selection is
// counted again in a store of its own. Main thread only.
class LogTimeline : public Timeline {
 public:
  // Null if the store has no log, or is finished and knows no times.
  static std::unique_ptr<LogTimeline> Of(ProfileStore& whole, bool live);

  // The selection's, else the whole.
  ProfileStore& store() { return selected_ ? *selected_ : whole_; }
  // What the selection's figures lack.
  const std::vector<Note>& notes() const { return notes_; }
  // Whose load it gives.
  void set_event(size_t event) { event_ = event; }
  // After each refresh of a live source, the last one too.
  void ReachThePresent();
  void SetPaused(bool paused);

  TimeRange Extent() override { return extent_; }
  std::optional<TimeRange> Selection() override { return selection_; }
  Status Select(std::optional<TimeRange> range) override;
  int64_t GrainNanos() override { return kTickNanos; }
  std::vector<std::optional<double>> Load(TimeRange range, size_t steps) override;
  Unit LoadUnit() override { return whole_.events()[event_].unit; }
  StatusOr<Past> PastOf(TimeRange range) override;

 private:
  LogTimeline(ProfileStore& whole, bool live);

  int64_t Now() const;
  void CoverLogs();
  int64_t PausedNanosIn(TimeRange range) const;
  void AddLossNotes(TimeRange range);

  ProfileStore& whole_;
  const bool live_;
  const int64_t epoch_offset_nanos_;  // Samples ignore later steps of the time of day, so this must too.
  size_t event_ = 0;
  TimeRange extent_;
  std::vector<TimeRange> pauses_;
  std::optional<TimeRange> selection_;
  std::unique_ptr<ProfileStore> selected_;
  std::vector<Note> notes_;
};

}  // namespace ptop
