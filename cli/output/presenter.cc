#include "cli/output/presenter.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <limits>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/output/render.h"

namespace ptop {
namespace {

uint64_t SecondsAsNanos(double seconds) { return static_cast<uint64_t>(seconds * kNanosPerSecond); }

}  // namespace

StatusOr<std::unique_ptr<Output>> OpenOutput(const ViewSettings& settings, bool paged) {
  if (!WritesToStandardOutput(settings)) return OpenOutputFile(settings.output_path);
  return StandardOutput(paged && settings.pager);
}

StatusOr<std::unique_ptr<Presenter>> Presenter::Open(const ViewSettings& settings,
                                                     const SourceTraits& traits) {
  ASSIGN_OR_RETURN(ViewPlan plan, PlanView(settings, traits, Surroundings::OfThisProcess()));
  const ViewPlan::Kind kind = plan.kind;
  const bool live = traits.span != SourceTraits::Span::kComplete;
  std::unique_ptr<Presenter> presenter(new Presenter(std::move(plan)));
  ASSIGN_OR_RETURN(presenter->output_, OpenOutput(settings, kind == ViewPlan::Kind::kOneReport));
  if (live && kind == ViewPlan::Kind::kTerminalView) presenter->held_errors_.emplace();
  if (live) presenter->signals_.emplace();
  return presenter;
}

Status Presenter::Present(ProfileSource& source, const Extras& extras) {
  RETURN_IF_ERROR(CheckRenderable(source, plan_));
  if (extras.baseline) source.store().SetBaseline(extras.baseline);
  if (plan_.kind == ViewPlan::Kind::kTerminalView) {
    if (!held_errors_) held_errors_.emplace();
    plan_.view.baseline = extras.baseline;
    Status status = interrupted() ? OkStatus() : RunTerminalView(source, plan_.view);
    if (extras.stop) extras.stop();
    held_errors_.reset();
    return status;
  }
  if (plan_.format == OutputFormat::kText) {
    RETURN_IF_ERROR(output_->Write(extras.preamble));
  } else {
    for (const std::string_view line : Split(extras.preamble, '\n')) LogLine(LogLevel::kInfo, line);
  }
  // What was gathered before a failure is still worth having.
  Status followed = signals_ ? Follow(source, extras) : OkStatus();
  if (IsClosedPipe(followed)) return followed;
  RETURN_IF_ERROR(Print(source, extras));
  RETURN_IF_ERROR(output_->Finish());
  return followed;
}

// Refreshes until the end, printing every table but the last.
Status Presenter::Follow(ProfileSource& source, const Extras& extras) {
  const ViewOptions& view = plan_.view;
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
    if (plan_.kind == ViewPlan::Kind::kEachRefresh) RETURN_IF_ERROR(Print(source, extras));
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

Status Presenter::Print(ProfileSource& source, const Extras& extras) {
  LogNewNotes(source);
  return RenderSource(source, plan_, extras.baseline.get(), *output_);
}

void Presenter::LogNewNotes(ProfileSource& source) {
  for (const Note& note : source.State().notes) {
    if (logged_topics_.insert(note.topic).second) LogLine(LogLevel::kWarning, note.text);
  }
}

}  // namespace ptop
