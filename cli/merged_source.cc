#include "cli/merged_source.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/plural.h"
#include "base/text.h"

namespace ptop {
namespace {

// perf adds `p` modifiers by itself, and they do not change what is counted.
std::string WithoutPrecision(std::string name) {
  const size_t colon = name.rfind(':');
  if (colon == std::string::npos || name.find_first_not_of("ukhpPGHI", colon + 1) != std::string::npos)
    return name;
  name.erase(std::remove_if(name.begin() + colon, name.end(), [](char c) { return c == 'p' || c == 'P'; }),
             name.end());
  if (name.back() == ':') name.pop_back();
  return name;
}

}  // namespace

StoreOptions MergedSource::OptionsOfPart(StoreOptions whole) {
  whole.query = {};
  whole.keep_stacks = true;
  whole.count_instructions = false;
  whole.log_bytes = 0;
  return whole;
}

MergedSource::MergedSource(std::vector<std::unique_ptr<ProfileSource>> parts, StoreOptions options)
    : parts_(std::move(parts)) {
  std::vector<Profile> profiles;
  std::vector<EventDescription> events;
  for (const std::unique_ptr<ProfileSource>& part : parts_) {
    Profile& profile = profiles.emplace_back(part->store().Drain());
    for (Profile::Event& event : profile.events)
      event.description.name = WithoutPrecision(event.description.name);
    AddNewEvents(profile, events);
    const SourceState state = part->State();
    for (const Note& note : state.notes) {
      const auto is_same = [&note](const Note& known) { return known.topic == note.topic; };
      if (std::none_of(state_.notes.begin(), state_.notes.end(), is_same))
        state_.notes.emplace_back(state.title + ": " + note.text, note.percent / parts_.size(), note.topic);
    }
  }
  // Without their folders, as a page that is passed on has this title.
  const auto name_of = [](ProfileSource& part) { return std::string(BaseName(part.State().title)); };
  state_.title =
      fmt::format("{} and {}", name_of(*parts_.front()),
                  parts_.size() == 2 ? name_of(*parts_.back()) : Quantity(parts_.size() - 1, "more file"));
  store_.emplace(std::move(events), std::move(options));
  for (Profile& profile : profiles) store_->Add(std::exchange(profile, {}));
  store_->EndInterval(0);
}

Status MergedSource::Provide(const SortKey& key) {
  Query query{.keys = {key}};
  for (const std::unique_ptr<ProfileSource>& part : parts_) RETURN_IF_ERROR(part->Serve(query));
  AddNeeds(key, provided_);
  return OkStatus();
}

}  // namespace ptop
