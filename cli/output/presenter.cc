#include "cli/output/presenter.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <limits>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/output/render.h"
#include "hists/ranked_notes.h"

namespace ptop {
namespace {

uint64_t SecondsAsNanos(double seconds) { return static_cast<uint64_t>(seconds * kNanosPerSecond); }

// Plain output has no other way to tell why it is empty.
std::vector<Note> NotesUnder(ProfileSource& source, Query query) {
  std::vector<Note> notes = source.State().notes;
  if (query.filter == Filter() && query.percent_limit == 0) return RankedNotes(std::move(notes), Table());
  query.max_rows = 1;
  Table sampled;
  bool has_rows = false;
  for (const size_t event : source.store().TableLeaders(query)) {
    Table table = source.store().Snapshot(event, query);
    has_rows |= !table.rows.empty();
    if (table.HasSamples()) sampled = std::move(table);
  }
  const size_t own_notes = notes.size();
  notes = RankedNotes(std::move(notes), sampled);
  if (sampled.HasSamples() && !has_rows && notes.size() == own_notes)
    notes.insert(notes.begin(),
                 "nothing matches the filters and limits; run without them to see what there is");
  return notes;
}

}  // namespace

StatusOr<std::unique_ptr<Output>> OpenOutput(const std::string& path, bool paged) {
  if (!path.empty()) return OpenOutputFile(path);
  return StandardOutput(paged);
}

StatusOr<std::unique_ptr<Presenter>> Presenter::Open(const ViewSettings& settings,
                                                     const SourceTraits& traits) {
  ASSIGN_OR_RETURN(std::vector<ViewPlan> plans, PlanViews(settings, traits, Surroundings::OfThisProcess()));
  std::unique_ptr<Presenter> presenter(new Presenter);
  for (ViewPlan& plan : plans) {
    ASSIGN_OR_RETURN(std::unique_ptr<Output> output,
                     OpenOutput(plan.path, settings.pager && plan.kind == ViewPlan::Kind::kOneReport));
    presenter->destinations_.push_back({std::move(plan), std::move(output)});
  }
  // A pager waits for its reader, so files come first.
  std::stable_partition(presenter->destinations_.begin(), presenter->destinations_.end(),
                        [](const Destination& to) { return !to.plan.path.empty(); });
  const bool live = traits.span != SourceTraits::Span::kComplete;
  if (live && presenter->plan().kind == ViewPlan::Kind::kTerminalView) presenter->held_errors_.emplace();
  if (live) presenter->signals_.emplace();
  return presenter;
}

bool Presenter::uses_standard_output() const { return destinations_.back().plan.path.empty(); }

Status Presenter::Present(ProfileSource& source, const Extras& extras) {
  for (Destination& to : destinations_) RETURN_IF_ERROR(CheckRenderable(source, to.plan));
  if (extras.baseline) source.store().SetBaseline(extras.baseline);
  if (plan().kind == ViewPlan::Kind::kTerminalView) {
    if (!held_errors_) held_errors_.emplace();
    ViewOptions view = plan().view;
    view.baseline = extras.baseline;
    Status status = interrupted() ? OkStatus() : RunTerminalView(source, view);
    if (extras.stop) extras.stop();
    held_errors_.reset();
    return status;
  }
  bool has_text = false;
  for (Destination& to : destinations_) {
    if (to.plan.format != OutputFormat::kText) continue;
    to.status = to.output->Write(extras.preamble);
    has_text = true;
  }
  if (!has_text) {
    for (const std::string_view line : Split(extras.preamble, '\n')) LogLine(LogLevel::kInfo, line);
  }
  // What was gathered before a failure is still worth having.
  Status followed = signals_ ? Follow(source, extras) : OkStatus();
  Print(source, extras, /*last=*/true);
  Status result;
  for (const Destination& to : destinations_) {
    if (result.ok()) {
      result = to.status;
    } else if (!to.status.ok() && !IsClosedPipe(to.status)) {
      LogLine(LogLevel::kError, MessageOf(to.status));
    }
  }
  return result.ok() ? followed : result;
}

// Refreshes until the end, printing every table but the last.
Status Presenter::Follow(ProfileSource& source, const Extras& extras) {
  const ViewOptions& view = plan().view;
  const uint64_t step = SecondsAsNanos(view.refresh_seconds);
  const uint64_t end = view.duration_seconds > 0 ? NowNanos() + SecondsAsNanos(view.duration_seconds)
                                                 : std::numeric_limits<uint64_t>::max();
  uint64_t next = NowNanos() + step;
  int refreshes = 0;
  LogNewNotes(source);
  while (source.State().live) {
    const bool due = WaitUntil(std::min(next, end), source);
    if (interrupted() || (due && (next >= end || ++refreshes == view.iterations))) break;
    RETURN_IF_ERROR(source.Refresh());
    if (!due || !source.State().live) continue;
    if (!Print(source, extras, /*last=*/false)) return OkStatus();
    next += step;
    if (next < NowNanos()) next = NowNanos() + step;  // A slow reader must not cause a burst.
  }
  const SourceState state = source.State();
  if (!state.live && !state.ending.empty() && !extras.expects_end) LogLine(LogLevel::kInfo, state.ending);
  if (extras.stop) extras.stop();
  return source.Refresh();
}

// False if a signal or the source cut the wait short.
bool Presenter::WaitUntil(uint64_t nanos, const ProfileSource& source) const {
  for (uint64_t now = NowNanos(); now < nanos; now = NowNanos()) {
    std::array<pollfd, 2> fds = {{{signals_->fd(), POLLIN, 0}, {source.wake_fd(), POLLIN, 0}}};
    const timespec timeout = {static_cast<time_t>((nanos - now) / kNanosPerSecond),
                              static_cast<long>((nanos - now) % kNanosPerSecond)};
    if (ppoll(fds.data(), fds.size(), &timeout, nullptr) > 0) return false;
  }
  return true;
}

bool Presenter::Print(ProfileSource& source, const Extras& extras, bool last) {
  const auto is_due = [last](const Destination& to) {
    return to.status.ok() && (last || to.plan.kind == ViewPlan::Kind::kEachRefresh);
  };
  if (std::any_of(destinations_.begin(), destinations_.end(), is_due)) LogNewNotes(source);
  bool any_works = false;
  for (Destination& to : destinations_) {
    if (is_due(to)) {
      to.status = RenderSource(source, to.plan, extras.baseline.get(), *to.output);
      if (last && to.status.ok()) to.status = to.output->Finish();
    }
    any_works |= to.status.ok();
  }
  return any_works;
}

void Presenter::LogNewNotes(ProfileSource& source) {
  for (const Note& note : NotesUnder(source, plan().view.query)) {
    if (logged_topics_.insert(note.topic).second) LogLine(LogLevel::kWarning, note.text);
  }
}

}  // namespace ptop
