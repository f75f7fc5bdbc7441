#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hists/profile_source.h"
#include "hists/timeline/log_timeline.h"
#include "ui/terminal_view.h"

namespace ptop {

// What all screens look at: the source, and the user's present choices. Main thread only. Holds one table,
// of about as many rows as were asked for, and the baseline.
class ViewModel {
 public:
  static constexpr size_t kAllRows = ~size_t{0};

  ViewModel(ProfileSource& source, ViewOptions options);

  ProfileSource& source() { return source_; }
  ProfileStore& store() { return log_timeline_ ? log_timeline_->store() : source_.store(); }
  // The source's own, or that of its log of samples. Null if it has no times.
  Timeline* timeline() { return log_timeline_ ? log_timeline_.get() : source_.timeline(); }
  // Whether the figures are those of a selected part of a live run or a recording.
  bool shows_logged_time() const { return log_timeline_ && log_timeline_->Selection(); }
  const SourceState& state() const { return state_; }
  // Valid until any change.
  const std::vector<Note>& notes();
  const Query& query() const { return options_.query; }
  const ColumnChoices& columns() const { return options_.columns; }
  const CallGraphStyle& call_graph() const { return options_.call_graph; }
  const AnnotateStyle& annotate_style() const { return options_.annotate; }
  const SavePlace& save_place() const { return options_.save; }
  size_t event() const { return event_; }
  bool has_stacks();
  bool has_thread_states();
  bool paused() const { return paused_; }
  // Whether time has passed in these figures, so that windows and trends mean something.
  bool has_present() const { return (state_.live || !state_.ending.empty()) && !shows_logged_time(); }
  // Of one CPU, between the last two refreshes.
  std::optional<double> own_cpu_percent() const { return own_cpu_percent_; }
  // Changes whenever what a screen has loaded is out of date.
  uint64_t revision() const { return revision_; }

  // With the first `rows` rows at least. Valid until a call for more rows, or any change.
  const Table& table(size_t rows = 1);

  Status Refresh();
  // A change that cannot be made leaves everything as it was, and says why.
  bool SetQuery(Query query);
  bool SetColumns(const ColumnChoices& columns, bool hierarchy);
  void SetDirection(CallGraphStyle::Direction direction);
  void StepEvent(int step);
  void TogglePause();
  void ToggleIdleThreads();
  void ToggleBaseline();
  bool SelectTime(std::optional<TimeRange> range);

  // Shown until the next key.
  void Say(std::string message) { message_ = std::move(message); }
  const std::string& message() const { return message_; }

 private:
  void Invalidate();
  void FoldIdleThreads();
  void ReadState();
  void RestoreBaseline();
  void MeasureOwnCpu();

  ProfileSource& source_;
  ViewOptions options_;
  SourceState state_;
  std::unique_ptr<LogTimeline> log_timeline_;
  size_t event_ = 0;
  bool paused_ = false;
  bool folds_idle_threads_ = true;
  uint64_t revision_ = 1;
  std::optional<Table> table_;
  bool table_is_whole_ = false;
  std::optional<std::vector<Note>> notes_;
  std::shared_ptr<const Profile> baseline_;
  uint64_t measured_at_nanos_;
  uint64_t cpu_nanos_;
  std::optional<double> own_cpu_percent_;
  std::string message_;
};

}  // namespace ptop
