#include "hists/profile_store.h"

#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "base/clock.h"
#include "hists/names/inline_frames.h"
#include "hists/profile_store_state.h"

namespace ptop {
namespace {

// The memory cap is spent in sixteenths. Rows come first and then names; stacks get what those leave.
constexpr size_t kRowSixteenths = 6;
constexpr size_t kInstructionSixteenths = 1;
constexpr size_t kFewestStackSixteenths = 2;
constexpr size_t kMostStackSixteenths = 7;
constexpr size_t kFewestNameSixteenths = 2;
// More binaries than a host runs, unless it builds new ones without end. Their names would then use up the
// memory cap.
constexpr size_t kModulesAtTheLiveCap = 4096;
constexpr size_t kWaitingBytesWorthAStop = size_t{2} << 20;

size_t LeftOf(size_t whole, size_t spent) { return whole - std::min(whole, spent); }

}  // namespace

ProfileStore::State::State(std::vector<EventDescription> event_descriptions, StoreOptions store_options)
    : events(std::move(event_descriptions)),
      options(std::move(store_options)),
      is_fed(events.size()),
      absences(events.size()) {
  const HistsLimits limits{.rows = options.memory_cap / 16 * kRowSixteenths};
  for (const EventDescription& event : events)
    hists.push_back(std::make_unique<Hists>(event.unit, *names, options, limits));
}

std::unique_lock<std::mutex> ProfileStore::State::Lock(bool with_debug_info) {
  std::unique_lock lock(query_mutex);
  while (with_debug_info && names->may_have_inlined()) {
    const std::shared_ptr<Names> asked = names;
    const uint32_t first = frames_looked_up;
    lock.unlock();
    const uint32_t end = LookUpInlineFrames(*asked, first);
    lock.lock();
    if (asked != names) continue;
    frames_looked_up = end;
    break;
  }
  return lock;
}

size_t ProfileStore::State::RowBytes() const {
  size_t bytes = 0;
  for (const auto& of_event : hists) bytes += of_event->row_bytes();
  return std::min(bytes, options.memory_cap / 16 * kRowSixteenths);
}

size_t ProfileStore::State::MaxNameBytes() const {
  return options.memory_cap / 16 * (16 - kInstructionSixteenths - kFewestStackSixteenths) - RowBytes();
}

size_t ProfileStore::State::MaxModules() const {
  return kModulesAtTheLiveCap * std::max<size_t>(options.memory_cap / kLiveMemoryCap, 1);
}

HistsLimits ProfileStore::State::LimitsFor(size_t event) {
  if (!is_fed[event]) ++events_fed;
  is_fed[event] = true;
  const size_t unit = options.memory_cap / 16;
  const size_t left = LeftOf(unit * (16 - kInstructionSixteenths), RowBytes() + names->bytes());
  return {.stacks = std::clamp(left, unit * kFewestStackSixteenths, unit * kMostStackSixteenths) / events_fed,
          .rows = unit * kRowSixteenths / events_fed,
          .instructions = unit * kInstructionSixteenths / events_fed,
          .log = options.log_bytes / events_fed};
}

void ProfileStore::State::LookUpDebugInfoIfBlockingIsSafe(size_t event) {
  if (!options.feeder_can_wait || hists[event]->WaitingBytes() < kWaitingBytesWorthAStop) return;
  const auto lock = Lock(true);
  hists[event]->CountWaiting();
}

ProfileStore::ProfileStore(std::vector<EventDescription> events, StoreOptions options)
    : state_(std::make_unique<State>(std::move(events), std::move(options))) {}

ProfileStore::~ProfileStore() = default;

const std::vector<EventDescription>& ProfileStore::events() const { return state_->events; }

Mode ProfileStore::mode() const { return state_->options.mode; }

const StoreOptions& ProfileStore::options() const { return state_->options; }

Names& ProfileStore::names() { return *state_->names; }

std::shared_ptr<const Names> ProfileStore::shared_names() const { return state_->names; }

FeederIds ProfileStore::Add(std::span<const Sample> batch) {
  std::vector<uint32_t> added;
  for (const Sample& sample : batch) {
    if (std::find(added.begin(), added.end(), sample.event) != added.end()) continue;
    added.push_back(sample.event);
    state_->hists[sample.event]->Add(sample.event, batch, state_->LimitsFor(sample.event));
    state_->LookUpDebugInfoIfBlockingIsSafe(sample.event);
  }
  return CompactIfWorthwhile();
}

void ProfileStore::LookUpDebugInfo() { state_->Lock(/*with_debug_info=*/true); }

void ProfileStore::AddCounts(size_t event, const EventCounts& counts) {
  state_->hists[event]->AddCounts(counts);
}

void ProfileStore::Add(const Profile& profile, const ProfileTime& time) {
  if (profile.names) {
    NameCopier copier(*profile.names, names());
    for (size_t i = 0; i < profile.events.size(); ++i) {
      if (const std::optional<size_t> event = MatchingEvent(profile, i, events()))
        state_->hists[*event]->Add(profile.events[i], copier, time, state_->LimitsFor(*event));
    }
  }
  std::ignore = CompactIfWorthwhile();  // This feeder keeps no ids.
  const auto lock = state_->Lock();
  const double seconds = static_cast<double>(profile.duration_nanos) / kNanosPerSecond;
  state_->duration.pending.period += seconds;
  for (size_t event = 0; event < events().size() && !profile.events.empty(); ++event) {
    const auto is_it = [&](const Profile::Event& held) {
      return held.description.name == events()[event].name;
    };
    if (std::none_of(profile.events.begin(), profile.events.end(), is_it))
      state_->absences[event].pending.period += seconds;
  }
  state_->start_epoch_nanos = EarlierStart(state_->start_epoch_nanos, profile.start_epoch_nanos);
  state_->provenance.Merge(profile.provenance);
  state_->runs = profile.runs;
  state_->run_stores.clear();
}

FeederIds ProfileStore::CompactIfWorthwhile() {
  const size_t least = state_->options.memory_cap / 16 * kFewestNameSixteenths;
  const size_t doubled = std::max(2 * state_->name_bytes_after_compaction, least);
  if (state_->names->bytes() <= std::min(doubled, state_->MaxNameBytes()) && !state_->HasTooManyModules())
    return FeederIds::kKept;
  Compact();
  return FeederIds::kVoided;
}

void ProfileStore::Compact(const Renamer& rename) {
  const auto lock = state_->Lock();
  // Most stacks are then of processes that are long gone, and each would keep its context alive.
  const bool too_many_modules = state_->HasTooManyModules();
  const size_t fewest_stack_bytes = state_->options.memory_cap / 16 * kFewestStackSixteenths;
  for (size_t event = 0; too_many_modules && event < state_->hists.size(); ++event) {
    if (state_->is_fed[event]) state_->hists[event]->PruneStacks(fewest_stack_bytes / state_->events_fed);
  }
  // Both Names are held for a while, which is when memory peaks.
  state_->names->DropIndexes();
  state_->search = {};
  malloc_trim(0);
  auto fewer = std::make_shared<Names>();
  if (state_->baseline) fewer->CompareWith({state_->baseline->state_->names, state_->names});
  NameCopier copier(*state_->names, *fewer, rename);
  if (too_many_modules) copier.set_most_modules(state_->MaxModules() / 2);
  // What is left free pays for the next compaction.
  const size_t budget = state_->MaxNameBytes() / 4 * 3;
  const auto share_out = [&](size_t bytes, const auto& translate) {
    size_t waiting = state_->events_fed;
    for (size_t event = 0; event < state_->hists.size(); ++event) {
      if (state_->is_fed[event])
        copier.set_budget(fewer->bytes() + LeftOf(bytes, fewer->bytes()) / waiting--);
      translate(*state_->hists[event]);
    }
  };
  share_out(budget / 8 * 7, [&](Hists& hists) { hists.TranslateRows(copier, *fewer); });
  share_out(budget, [&](Hists& hists) { hists.TranslateStacks(copier); });
  state_->name_bytes_after_compaction = fewer->bytes();
  state_->names = std::move(fewer);
  state_->LinkNamesToBaseline();
  state_->frames_looked_up = 0;
}

void ProfileStore::EndInterval(double seconds) {
  const bool any_waits = std::any_of(state_->hists.begin(), state_->hists.end(),
                                     [](const auto& hists) { return hists->WaitingBytes() > 0; });
  const auto lock = state_->Lock(any_waits);
  seconds = std::max(seconds, 0.0);
  const double half_life = state_->options.half_life_seconds;
  const double decay = half_life > 0 ? std::exp2(-seconds / half_life) : 0;
  for (const auto& hists : state_->hists) hists->EndInterval(seconds, decay);
  if (state_->duration.pending.period == 0) state_->duration.pending.period = seconds;
  state_->duration.EndInterval(decay);
  for (Tally& absence : state_->absences) absence.EndInterval(decay);
}

void ProfileStore::SetFrequency(size_t event, uint64_t frequency) {
  const auto lock = state_->Lock();
  state_->events[event].frequency = frequency;
}

void ProfileStore::SetProvenance(Provenance provenance) {
  const auto lock = state_->Lock();
  state_->provenance = std::move(provenance);
}

Provenance ProfileStore::provenance() const {
  const auto lock = state_->Lock();
  return state_->provenance;
}

void ProfileStore::SetStart(int64_t epoch_nanos) {
  const auto lock = state_->Lock();
  state_->start_epoch_nanos = epoch_nanos;
}

Provenance ProfileStore::State::ProvenanceIn(Window window) const {
  Provenance part = provenance;
  if (window != Window::kSinceStart) part.span = Provenance::Span::kWindow;
  return part;
}

Profile ProfileStore::State::EmptyProfile(Window window) const {
  Profile profile{.names = names,
                  .start_epoch_nanos = window == Window::kSinceStart ? start_epoch_nanos : 0,
                  .duration_nanos = WholeCount(SecondsIn(window) * kNanosPerSecond),
                  .provenance = ProvenanceIn(window)};
  for (const EventDescription& event : events) profile.events.push_back({.description = event});
  return profile;
}

Profile ProfileStore::Drain() {
  const auto lock = state_->Lock();
  state_->duration.EndInterval(0);
  Profile profile = state_->EmptyProfile(Window::kSinceStart);
  for (size_t event = 0; event < profile.events.size(); ++event)
    state_->hists[event]->Drain(profile.events[event]);
  state_->duration = {};
  state_->absences.assign(events().size(), {});
  state_->start_epoch_nanos = 0;
  return profile;
}

}  // namespace ptop
