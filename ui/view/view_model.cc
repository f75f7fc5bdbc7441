#include "ui/view/view_model.h"

#include <algorithm>

#include "base/clock.h"
#include "hists/ranked_notes.h"
#include "hists/thread_times.h"

namespace ptop {
namespace {

// More than any screen shows, so that one snapshot serves the header and the list.
constexpr size_t kLeastRowsAsked = 256;

}  // namespace

ViewModel::ViewModel(ProfileSource& source, ViewOptions options)
    : source_(source),
      options_(std::move(options)),
      state_(source.State()),
      log_timeline_(source.timeline() != nullptr ? nullptr : LogTimeline::Of(source.store(), state_.live)),
      baseline_(options_.baseline),
      measured_at_nanos_(NowNanos()),
      cpu_nanos_(NowNanos(CLOCK_PROCESS_CPUTIME_ID)) {}

bool ViewModel::has_stacks() {
  const std::vector<EventDescription>& events = store().events();
  return event_ < events.size() && events[event_].has_stacks;
}

bool ViewModel::has_thread_states() {
  return event_ < store().events().size() && HasThreadStates(store().events()[event_]);
}

// A baseline's threads have other numbers, so a comparison folds none.
void ViewModel::FoldIdleThreads() {
  const bool folds = folds_idle_threads_ && !baseline_ && has_thread_states();
  options_.query.filter.idle_tids = folds ? IdleThreads(store(), event_, query()) : std::vector<int>();
}

void ViewModel::ToggleIdleThreads() {
  folds_idle_threads_ = !folds_idle_threads_;
  Invalidate();
  if (!folds_idle_threads_)
    return Say("Threads that slept all the time have their own rows. I folds them again.");
  if (query().filter.idle_tids.empty()) Say("No thread is folded: none slept all the time, or all did.");
}

const Table& ViewModel::table(size_t rows) {
  if (!table_ && revision_ == 1) FoldIdleThreads();
  if (table_ && (table_is_whole_ || table_->rows.size() >= rows)) return *table_;
  Query query = options_.query;
  const bool limited = query.max_rows == 0 && !query.hierarchy && rows != kAllRows;
  if (limited) query.max_rows = std::max(kLeastRowsAsked, 2 * rows);
  table_ = event_ < store().events().size() ? store().Snapshot(event_, query) : Table{.query = query};
  table_is_whole_ = !limited || table_->rows.size() < query.max_rows;
  return *table_;
}

const std::vector<Note>& ViewModel::notes() {
  if (!notes_) notes_ = RankedNotes(state_.notes, table());
  return *notes_;
}

void ViewModel::Invalidate() {
  notes_.reset();
  ++revision_;
  table_.reset();
  if (event_ >= store().events().size()) event_ = 0;
  if (log_timeline_) log_timeline_->set_event(event_);
  FoldIdleThreads();
}

void ViewModel::ReadState() {
  state_ = source_.State();
  if (!shows_logged_time()) return;
  state_.idle_percent.reset();
  state_.notes.insert(state_.notes.end(), log_timeline_->notes().begin(), log_timeline_->notes().end());
}

// A source with a past may have put a new store in place of the old.
void ViewModel::RestoreBaseline() {
  if (!baseline_ || table().has_baseline) return;
  store().SetBaseline(baseline_);
  Invalidate();
}

void ViewModel::MeasureOwnCpu() {
  const uint64_t now = NowNanos();
  if (now - measured_at_nanos_ < kNanosPerSecond / 2) return;
  const uint64_t cpu = NowNanos(CLOCK_PROCESS_CPUTIME_ID);
  own_cpu_percent_ = 100.0 * (cpu - cpu_nanos_) / (now - measured_at_nanos_);
  measured_at_nanos_ = now;
  cpu_nanos_ = cpu;
}

Status ViewModel::Refresh() {
  RETURN_IF_ERROR(source_.Refresh());
  if (log_timeline_ && state_.live) log_timeline_->ReachThePresent();
  ReadState();
  MeasureOwnCpu();
  Invalidate();
  RestoreBaseline();
  return OkStatus();
}

bool ViewModel::SetQuery(Query query) {
  if (const Status served = source_.Serve(query); !served.ok()) {
    Say(MessageOf(served));
    return false;
  }
  options_.query = std::move(query);
  Invalidate();
  RestoreBaseline();
  return true;
}

bool ViewModel::SetColumns(const ColumnChoices& columns, bool hierarchy) {
  Query query = options_.query;
  query.hierarchy = hierarchy;
  if (const Status chosen = ChooseColumns(columns, query); !chosen.ok()) {
    Say(MessageOf(chosen));
    return false;
  }
  if (!SetQuery(std::move(query))) return false;
  options_.columns = columns;
  return true;
}

void ViewModel::SetDirection(CallGraphStyle::Direction direction) {
  options_.call_graph.direction = direction;
  ++revision_;
}

void ViewModel::StepEvent(int step) {
  const std::vector<size_t> leaders = store().TableLeaders(query());
  if (leaders.size() < 2) return Say("There is no other event. Name several with -e.");
  const size_t present = std::find(leaders.begin(), leaders.end(), event_) - leaders.begin();
  event_ = leaders[(present + leaders.size() + step) % leaders.size()];
  Invalidate();
}

void ViewModel::TogglePause() {
  if (!paused_ && !state_.live) return Say("Nothing is being sampled, so there is nothing to pause.");
  paused_ = !paused_;
  source_.SetPaused(paused_);
  if (log_timeline_) log_timeline_->SetPaused(paused_);
}

void ViewModel::ToggleBaseline() {
  if (baseline_) {
    baseline_.reset();
    Say("The baseline is gone.");
  } else if (state_.live || source_.timeline() != nullptr || (log_timeline_ && !options_.baseline)) {
    Query everything = query();
    everything.filter = {};
    baseline_ = std::make_shared<const Profile>(store().Export(everything));
    Say("This is now the baseline. ▲ and ▼ mark changes larger than noise; b ends it.");
  } else if (options_.baseline) {
    baseline_ = options_.baseline;
  } else {
    return Say("These figures no longer change. To compare two files: ptop diff OLD NEW");
  }
  store().SetBaseline(baseline_);
  Invalidate();
}

bool ViewModel::SelectTime(std::optional<TimeRange> range) {
  if (paused_ && !log_timeline_) TogglePause();
  Status status = timeline()->Select(range);
  if (log_timeline_) {
    // The whole store may still have a baseline that was dropped meanwhile.
    store().SetBaseline(baseline_);
    ReadState();
  } else if (status.ok()) {
    status = Refresh();
  }
  if (!status.ok()) Say(MessageOf(status));
  Invalidate();
  return status.ok();
}

}  // namespace ptop
