#include "daemon/attach/attach_source.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/clock.h"
#include "base/plural.h"
#include "base/safe_text.h"
#include "base/time_range.h"
#include "daemon/attach/keep_cgroups.h"
#include "daemon/attach/times.h"
#include "hists/query/sort_keys.h"

namespace ptop {
namespace {

// Whether any was new.
bool AddEventsOf(const std::vector<Profile>& profiles, std::vector<EventDescription>& events) {
  const size_t before = events.size();
  // The newest comes first, since the daemon's events may have changed.
  for (auto profile = profiles.rbegin(); profile != profiles.rend(); ++profile)
    AddNewEvents(*profile, events);
  std::erase_if(events, IsStallEvent);
  return events.size() != before;
}

TimeRange TimesOf(const Profile& profile) {
  return {profile.start_epoch_nanos,
          profile.start_epoch_nanos + static_cast<int64_t>(profile.duration_nanos)};
}

// In whole ticks, rounded inward: to select any part of a neighbour is to select all of it.
TimeRange LoggedTimesOf(const Profile& profile) {
  const TimeRange times = TimesOf(profile);
  const TimeRange inner{(times.begin_epoch_nanos / kTickNanos + 1) * kTickNanos,
                        (times.end_epoch_nanos / kTickNanos - 1) * kTickNanos};
  return NanosIn(inner) > 0 ? inner : times;
}

std::string WholeSeconds(int64_t nanos) {
  return absl::FormatDuration(absl::Trunc(absl::Nanoseconds(nanos), absl::Seconds(1)));
}

}  // namespace

StatusOr<std::unique_ptr<AttachSource>> AttachSource::Open(AttachOptions options,
                                                           std::optional<TimeRange> window) {
  std::unique_ptr<AttachSource> source(new AttachSource(std::move(options)));
  source->provided_.times = HasKey(source->options_.store.query.keys, SortKey::Kind::kTime);
  RETURN_IF_ERROR(source->Select(window));
  return source;
}

Status AttachSource::Provide(const SortKey& key) {
  // Only on request, since it keeps each stack once for each profile.
  if (key.kind == SortKey::Kind::kTime) {
    provided_.times = true;
    Status status = Select(selection_);
    provided_.times = status.ok();
    return status;
  }
  return UsageError(
      "the daemon does not keep {}: it has comm, pid, cgroup, dso, symbol, parent and time; ptop itself "
      "has the rest",
      key.Name());
}

StatusOr<DaemonReply> AttachSource::Send(const protocol::Request& request) const {
  return has_daemon() ? AskDaemon(options_.socket, request)
                      : AskStateDirectory(options_.state_directory, request);
}

std::vector<Profile> AttachSource::Unpack(std::vector<std::string> packed_profiles, Losses& losses) const {
  std::vector<Profile> profiles;
  for (std::string& packed : packed_profiles) {
    StatusOr<Profile> profile = UnpackProfile(std::exchange(packed, {}));
    if (!profile.ok()) {
      ++losses.damaged_profiles;
      continue;
    }
    losses.Count(*profile);
    KeepCgroups(options_.filter, *profile);
    profiles.push_back(options_.stalls == StallView::kHidden
                           ? *std::move(profile)
                           : AsElapsedTime(*std::move(profile), options_.stalls));
  }
  return profiles;
}

StatusOr<std::vector<Profile>> AttachSource::Ask(const protocol::Request& request) {
  StatusOr<DaemonReply> reply = Send(request);
  absence_ = reply.ok() ? "" : MessageOf(reply.status());
  RETURN_IF_ERROR(reply.status());
  if (request.want != protocol::Want::kNews && request.want != protocol::Want::kLoad) losses_ = {};
  latest_ = *std::move(reply);
  return Unpack(std::exchange(latest_.profiles, {}), losses_);
}

void AttachSource::Rebuild(const std::vector<Profile>& profiles) {
  std::vector<EventDescription> events;
  AddEventsOf(profiles, events);
  if (events.empty() && store_) events = store_->events();
  if (events.empty()) {
    Profile usual{std::make_shared<Names>(), {{{"cpu-clock", Unit::kCpuNanoseconds, true}}}};
    events =
        DescriptionsOf(options_.stalls == StallView::kHidden ? usual : AsElapsedTime(usual, options_.stalls));
  }
  StoreOptions options = options_.store;
  if (selection_) options.memory_cap = kReportMemoryCap;  // The daemon has bounded it already.
  store_ = std::make_unique<ProfileStore>(std::move(events), std::move(options));
  Provenance provenance{.span = Provenance::Span::kWindow};
  if (std::string filter = options_.filter.Description(); !filter.empty())
    provenance.filters = {std::move(filter)};
  store_->SetProvenance(std::move(provenance));
  covered_ = {};
  sampled_nanos_ = 0;
  counts_ = {};
  hidden_stall_nanos_ = 0;
  missed_ = false;
}

void AttachSource::Add(const Profile& profile) {
  ProfileTime time{.range = LoggedTimesOf(profile)};
  if (provided_.times)
    time.slice = profile.start_epoch_nanos / options_.time_slice_nanos * options_.time_slice_nanos;
  store_->Add(profile, time);
  sampled_nanos_ += profile.duration_nanos;
  hidden_stall_nanos_ += StalledNanosIn(profile);
  for (const Profile::Event& event : profile.events) counts_ += event.counts;
}

void AttachSource::AddReply(const std::vector<Profile>& profiles) {
  for (const Profile& profile : profiles) Add(profile);
  covered_ = Hull(covered_, latest_.summary.covered);
}

Status AttachSource::Select(std::optional<TimeRange> range) {
  if (!range && !has_daemon()) {
    RETURN_IF_ERROR(Ask({.want = protocol::Want::kWindow}).status());
    if (Extent() == TimeRange()) return Failure("the history in {} is empty", options_.state_directory);
    range = Extent();
  }
  const protocol::Request request{.want = range ? protocol::Want::kWindow : protocol::Want::kStart,
                                  .range = range.value_or(TimeRange())};
  ASSIGN_OR_RETURN(const std::vector<Profile> profiles, Ask(request));
  selection_ = range;
  Rebuild(profiles);
  if (range) {
    AddReply(profiles);
    store_->EndInterval(0);
  }
  KeepPlace();
  refreshed_at_ = NowNanos();
  recent_.clear();
  history_end_ = 0;
  return slides() ? LoadRecent() : OkStatus();
}

std::optional<TimeRange> AttachSource::Held() { return covered_ == TimeRange() ? selection_ : covered_; }

// The place in the live feed is taken before this, so no sample falls in between.
Status AttachSource::LoadRecent() {
  const int64_t begin = std::max<int64_t>(Extent().end_epoch_nanos - options_.recent_nanos, 0);
  ASSIGN_OR_RETURN(recent_, Ask({.want = protocol::Want::kWindow,
                                 .range = {begin, Extent().end_epoch_nanos + options_.recent_nanos}}));
  std::stable_sort(recent_.begin(), recent_.end(), [](const Profile& a, const Profile& b) {
    return a.start_epoch_nanos < b.start_epoch_nanos;
  });
  history_end_ = latest_.summary.covered.end_epoch_nanos;
  recent_is_stale_ = false;
  ReplayRecent();
  return OkStatus();
}

// One interval for each, as when they came, so that trends and the other windows carry on.
void AttachSource::ReplayRecent() {
  Rebuild(recent_);
  for (const Profile& profile : recent_) {
    Add(profile);
    covered_ = Hull(covered_, TimesOf(profile));
    store_->EndInterval(static_cast<double>(profile.duration_nanos) / kNanosPerSecond);
  }
}

// Keeps the news, which the store has already, and now and then lets the oldest go.
void AttachSource::Slide(std::vector<Profile> news) {
  std::move(news.begin(), news.end(), std::back_inserter(recent_));
  if (recent_.empty()) return;
  const int64_t begin = TimesOf(recent_.back()).end_epoch_nanos - options_.recent_nanos;
  // A store cannot forget, and filling a new one costs too much for every refresh.
  const int64_t overdue = begin - recent_.front().start_epoch_nanos;
  const auto is_old = [begin](const Profile& profile) { return TimesOf(profile).end_epoch_nanos <= begin; };
  if (overdue >= options_.recent_nanos / 6 && std::erase_if(recent_, is_old) > 0) ReplayRecent();
}

void AttachSource::KeepPlace() {
  run_ = latest_.summary.run;
  place_ = latest_.summary.place;
}

void AttachSource::SetPaused(bool paused) {
  recent_is_stale_ |= paused;
  // As with live sampling, what happens during a pause is not counted.
  if (std::exchange(paused_, paused) && !paused && !selection_ &&
      Ask({.want = protocol::Want::kStart}).ok()) {
    KeepPlace();
  }
}

Status AttachSource::Refresh() {
  if (selection_ || paused_) return OkStatus();
  // History has what a pause or an absence left out.
  if (slides() && recent_is_stale_) {
    const Status status = Select(std::nullopt);
    return absl::IsUnavailable(status) ? OkStatus() : status;
  }
  StatusOr<std::vector<Profile>> profiles =
      Ask({.want = protocol::Want::kNews, .run = run_, .place = place_});
  if (!profiles.ok() && !absl::IsUnavailable(profiles.status())) return profiles.status();
  if (profiles.ok()) {
    const int64_t known = std::exchange(history_end_, 0);
    std::erase_if(*profiles, [known](const Profile& profile) { return profile.start_epoch_nanos < known; });
    if (std::vector<EventDescription> events = store_->events(); AddEventsOf(*profiles, events)) {
      recent_.clear();
      Rebuild(*profiles);
    }
    AddReply(*profiles);
    missed_ |= latest_.summary.missed != 0 || latest_.summary.run != run_;
    recent_is_stale_ = missed_;
    KeepPlace();
  }
  const uint64_t now = NowNanos();
  store_->EndInterval(static_cast<double>(now - std::exchange(refreshed_at_, now)) / kNanosPerSecond);
  if (profiles.ok() && slides()) Slide(*std::move(profiles));
  return OkStatus();
}

std::vector<std::optional<double>> AttachSource::Load(TimeRange range, size_t steps) {
  std::vector<std::optional<double>> loads;
  range.begin_epoch_nanos = std::max<int64_t>(range.begin_epoch_nanos, 0);
  if (Ask({.want = protocol::Want::kLoad, .range = range, .steps = steps}).ok()) {
    loads = latest_.loads;
    stalls_ = latest_.stalls;
  }
  loads.resize(steps);
  return loads;
}

std::vector<TimelineMark> AttachSource::Marks(TimeRange range) {
  std::vector<TimelineMark> marks;
  for (const TimeRange stall : stalls_) {
    if (OverlapNanos(stall, range) != 0) marks.push_back({stall, "stall"});
  }
  return marks;
}

StatusOr<Timeline::Past> AttachSource::PastOf(TimeRange range) {
  range.begin_epoch_nanos = std::max<int64_t>(range.begin_epoch_nanos, 0);
  ASSIGN_OR_RETURN(DaemonReply reply, Send({.want = protocol::Want::kWindow, .range = range}));
  Losses of_other_times;
  std::vector<Profile> profiles = Unpack(std::move(reply.profiles), of_other_times);
  // With the events in their places.
  const auto store =
      std::make_shared<ProfileStore>(store_->events(), StoreOptions{.count_instructions = false,
                                                                    .memory_cap = kReportMemoryCap,
                                                                    .log_bytes = kReportLogBytes});
  for (Profile& profile : profiles) {
    const TimeRange times = LoggedTimesOf(profile);
    store->Add(std::exchange(profile, {}), {.range = times});
  }
  return Past{store, /*is_finest=*/false};
}

Status AttachSource::CheckWindowHasHistory() const {
  if (!selection_ || covered_ != TimeRange()) return OkStatus();
  return Failure("nothing was sampled from {}; the history runs from {}", DescribeRange(*selection_),
                 DescribeRange(latest_.summary.extent));
}

void AttachSource::AddWindowNotes(std::vector<Note>& notes) const {
  if (const Status status = CheckWindowHasHistory(); !status.ok())
    return notes.push_back({MessageOf(status), Note::kWholeProfile});
  constexpr int64_t kUnremarkable = 20 * kNanosPerSecond;
  const int64_t shared = OverlapNanos(covered_, *selection_);
  if (NanosIn(covered_) - shared > std::max(kUnremarkable, shared / 20)) {
    notes.emplace_back(
        fmt::format("History is coarser here, so the window grew to {}", DescribeRange(covered_)),
        100.0 * (NanosIn(covered_) - shared) / NanosIn(covered_));
  }
  const TimeRange past = {selection_->begin_epoch_nanos,
                          std::min(selection_->end_epoch_nanos, latest_.summary.extent.end_epoch_nanos)};
  const int64_t length = NanosIn(Hull(past, covered_));
  if (const int64_t gap = length - static_cast<int64_t>(sampled_nanos_);
      gap > std::max<int64_t>(kNanosPerSecond, length / 1000)) {
    notes.emplace_back(
        fmt::format("History has a gap: only {} of this window was sampled", WholeSeconds(sampled_nanos_)),
        100.0 * gap / length);
  }
}

void AttachSource::Losses::Count(const Profile& profile) {
  const Names& names = *profile.names;
  const StringId pruned = names.FunctionOf(kPrunedFrame).symbol;
  has_every_wait |= MeasuresElapsedTime(profile);
  for (const Profile::Event& event : profile.events) {
    for (const Profile::Stack& stack : event.stacks) {
      samples += stack.samples;
      if (names[stack.context].pid == -1) without_pid += stack.samples;
      if (names[stack.context].cgroup == pruned) without_cgroup += stack.samples;
    }
  }
}

void AttachSource::AddLossNotes(std::vector<Note>& notes) const {
  if (losses_.damaged_profiles != 0) {
    notes.push_back(
        fmt::format("Left out {} from history", Quantity(losses_.damaged_profiles, "damaged profile")));
  }
  const auto note = [&](uint64_t samples, std::string_view label) {
    if (samples == 0 || samples < losses_.samples / 2000) return;
    const double percent = 100.0 * samples / losses_.samples;
    notes.emplace_back(
        fmt::format("{:.1f}% of the samples have lost their {} to roll-ups; a shorter window has more",
                    percent, label),
        percent, fmt::format("rolled-up {}", label));
  };
  const Query& query = options_.store.query;
  const bool by_pid = std::any_of(query.keys.begin(), query.keys.end(),
                                  [](const SortKey& key) { return key.kind == SortKey::Kind::kPid; });
  if (by_pid || !query.filter.pids.empty()) note(losses_.without_pid, "pid");
  if (!options_.filter.empty()) note(losses_.without_cgroup, "cgroup");
}

void AttachSource::AddStallNote(std::vector<Note>& notes) const {
  if (hidden_stall_nanos_ != 0) {
    notes.emplace_back(fmt::format("Busy threads stalled for {:.1f} s in all; ptop attach --wall shows where",
                                   static_cast<double>(hidden_stall_nanos_) / kNanosPerSecond),
                       Note::kUnmeasured, "stalls");
  }
  if (options_.stalls != StallView::kHidden && !losses_.has_every_wait)
    notes.emplace_back(
        "The only waits that history keeps are stalls: over a second, in a thread that was busy");
}

SourceState AttachSource::State() {
  SourceState state{.title = latest_.title, .live = !selection_};
  const std::string filter = SafeText(options_.filter.Description());
  if (!filter.empty()) state.title = filter;
  if (!state.title.empty()) state.title += ", ";
  state.title += has_daemon() ? "from the daemon" : "the history in " + SafeText(options_.state_directory);
  if (!absence_.empty())
    state.notes.emplace_back((has_daemon() ? "Reconnecting: " : "") + absence_, Note::kWholeProfile);
  AddLossNotes(state.notes);
  AddStallNote(state.notes);
  if (counts_.samples == 0 && counts_.filtered != 0) {
    state.notes.emplace_back(
        fmt::format("No samples are in {}; -s cgroup lists those that have some", filter),
        Note::kWholeProfile);
  }
  if (selection_) {
    state.title += ", " + DescribeRange(covered_ == TimeRange() ? *selection_ : covered_);
    AddWindowNotes(state.notes);
  } else {
    if (missed_)
      state.notes.emplace_back("Some samples were missed while the daemon was away; --since has all it took");
    if (latest_.summary.idle_percent >= 0) state.idle_percent = latest_.summary.idle_percent;
  }
  state.notes.insert(state.notes.end(), latest_.notes.begin(), latest_.notes.end());
  return state;
}

}  // namespace ptop
