#include "hists/stacks/profile.h"

#include <algorithm>

#include "hists/names/name_copier.h"
#include "hists/stacks/stack_store.h"

namespace ptop {

struct ProfileMerger::State {
  size_t StackBytes() const {
    size_t bytes = 0;
    for (const StackStore& store : stores) bytes += store.bytes();
    return bytes;
  }

  size_t PlaceOf(const Profile& from, size_t event) {
    if (const std::optional<size_t> place = MatchingEvent(from, event, DescriptionsOf(sum))) return *place;
    sum.events.push_back({.description = from.events[event].description});
    stores.emplace_back();
    return stores.size() - 1;
  }

  // Stacks are pruned first. Names get what is left, which is at least half. Events have equal shares and
  // pass on what they do not need, so a small one, such as the daemon's stalls, stays whole.
  void ShrinkTo(size_t max_bytes) {
    std::vector<StackStore*> smallest_first;
    for (StackStore& store : stores) smallest_first.push_back(&store);
    std::stable_sort(smallest_first.begin(), smallest_first.end(),
                     [](const StackStore* a, const StackStore* b) { return a->bytes() < b->bytes(); });
    size_t stack_room = max_bytes / 2;
    for (size_t i = 0; i < stores.size(); ++i) {
      StackStore& store = *smallest_first[i];
      if (const size_t share = stack_room / (stores.size() - i); store.bytes() > share)
        store = Pruned(store, *names, share);
      stack_room -= std::min(stack_room, store.bytes());
    }
    const size_t name_bytes = max_bytes - std::min(StackBytes(), max_bytes / 2);
    auto fewer = std::make_shared<Names>();
    NameCopier copier(*names, *fewer);
    for (size_t i = 0; i < stores.size(); ++i) {
      copier.set_budget(fewer->bytes() +
                        (name_bytes - std::min(name_bytes, fewer->bytes())) / (stores.size() - i));
      *smallest_first[i] = smallest_first[i]->Translated(copier);
    }
    names = std::move(fewer);
  }

  void Add(const Profile& profile) {
    sum.start_epoch_nanos = EarlierStart(sum.start_epoch_nanos, profile.start_epoch_nanos);
    sum.duration_nanos += profile.duration_nanos;
    sum.provenance.Merge(profile.provenance);
    if (!profile.names) return;
    NameCopier copier(*profile.names, *names);
    std::vector<FrameId> frames;
    for (size_t i = 0; i < profile.events.size(); ++i) {
      const Profile::Event& event = profile.events[i];
      const size_t place = PlaceOf(profile, i);
      sum.events[place].counts += event.counts;
      for (const Profile::Stack& stack : event.stacks) {
        copier.Copy(event.FramesOf(stack), frames);
        stores[place].Add(copier.Copy(stack.context), frames, WeightOf(stack));
      }
    }
  }

  Profile Take() {
    for (size_t i = 0; i < stores.size(); ++i) std::move(stores[i]).MoveTo(sum.events[i]);
    stores.clear();
    sum.names = std::exchange(names, std::make_shared<Names>());
    return std::exchange(sum, {});
  }

  size_t memory_cap = 0;
  std::shared_ptr<Names> names = std::make_shared<Names>();
  Profile sum;                     // All but its names and stacks.
  std::vector<StackStore> stores;  // One for each of its events.
};

ProfileMerger::ProfileMerger(size_t memory_cap) : state_(std::make_unique<State>()) {
  state_->memory_cap = memory_cap;
}

ProfileMerger::~ProfileMerger() = default;

void ProfileMerger::Add(const Profile& profile) {
  state_->Add(profile);
  if (bytes() > state_->memory_cap) ShrinkTo(state_->memory_cap / 2);
}

size_t ProfileMerger::bytes() const { return state_->StackBytes() + state_->names->bytes(); }

void ProfileMerger::ShrinkTo(size_t max_bytes) {
  if (bytes() > max_bytes) state_->ShrinkTo(max_bytes);
}

Profile ProfileMerger::Take() { return state_->Take(); }

Profile Shrink(const Profile& profile, size_t max_bytes) {
  ProfileMerger merger(SIZE_MAX);
  merger.Add(profile);
  merger.ShrinkTo(max_bytes);
  return merger.Take();
}

std::vector<EventDescription> DescriptionsOf(const Profile& profile) {
  std::vector<EventDescription> descriptions;
  descriptions.reserve(profile.events.size());
  for (const Profile::Event& event : profile.events) descriptions.push_back(event.description);
  return descriptions;
}

std::optional<size_t> CounterpartOf(const EventDescription& event, size_t event_count,
                                    std::span<const EventDescription> among) {
  const auto stem = [](const std::string& name) {
    const size_t colon = name.rfind(':');
    const bool modifiers =
        colon != name.npos && name.find_first_not_of("ukhpPGHISDWe", colon + 1) == name.npos;
    return modifiers ? name.substr(0, colon) : name;
  };
  auto found =
      std::find_if(among.begin(), among.end(), [&](const auto& other) { return other.name == event.name; });
  if (found == among.end())
    found = std::find_if(among.begin(), among.end(),
                         [&](const auto& other) { return stem(other.name) == stem(event.name); });
  if (found != among.end()) return found - among.begin();
  return event_count == 1 && among.size() == 1 ? std::optional<size_t>(0) : std::nullopt;
}

std::optional<size_t> MatchingEvent(const Profile& profile, size_t event,
                                    std::span<const EventDescription> among) {
  const std::string& name = profile.events[event].description.name;
  auto namesakes_before =
      std::count_if(profile.events.begin(), profile.events.begin() + event,
                    [&](const Profile::Event& other) { return other.description.name == name; });
  for (size_t i = 0; i < among.size(); ++i) {
    if (among[i].name == name && namesakes_before-- == 0) return i;
  }
  return std::nullopt;
}

bool AddNewEvents(const Profile& profile, std::vector<EventDescription>& events) {
  const size_t before = events.size();
  for (size_t i = 0; i < profile.events.size(); ++i) {
    if (const std::optional<size_t> known = MatchingEvent(profile, i, events)) {
      events[*known].has_stacks |= profile.events[i].description.has_stacks;
      continue;
    }
    events.push_back(profile.events[i].description);
    if (before != 0) events.back().group = -1;  // Its leader's place is no longer the same.
  }
  return events.size() != before;
}

}  // namespace ptop
