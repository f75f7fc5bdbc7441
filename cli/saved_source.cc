#include "cli/saved_source.h"

#include <fmt/ranges.h>

#include <utility>

#include "base/safe_text.h"

namespace ptop {

SavedSource::SavedSource(const Profile& profile, std::string title, StoreOptions options, Extras extras)
    : extras_(std::move(extras)),
      store_(DescriptionsOf(profile), std::move(options)),
      title_(std::move(title)) {
  if (!profile.provenance.filters.empty()) {
    extras_.notes.emplace_back(
        SafeText(fmt::format("it was saved with {}, so its shares are of what that kept",
                             fmt::join(profile.provenance.filters, " and "))));
  }
  store_.Add(profile);
  store_.EndInterval(0);
  for (const Profile::Event& event : profile.events) {
    for (const Profile::Stack& stack : event.stacks) {
      const Context& context = (*profile.names)[stack.context];
      const Frame& leaf = (*profile.names)[event.FramesOf(stack).front()];
      provided_.threads |= context.tid >= 0;
      provided_.cpus |= context.cpu >= 0;
      provided_.call_sites |= leaf.line != 0 || (extras_.binaries && leaf.address.value != 0);
      provided_.addresses |= leaf.address.value != 0;
    }
  }
}

Status SavedSource::Provide(const SortKey& key) {
  bool Needs::*const need = NeedOf(key.kind);
  if (need == &Needs::command_lines)
    return Failure("{} has no command lines: they can hold secrets, so ptop never saves them", title_);
  if (need == nullptr || need == &Needs::times || need == &Needs::weights)
    return Failure("{} is a finished profile, which has no registers, times or weights", title_);
  const char* const what = need == &Needs::threads      ? "threads"
                           : need == &Needs::cpus       ? "CPUs"
                           : need == &Needs::call_sites ? "lines"
                                                        : "addresses";
  return Failure("{} has no {}; ptop saves them with -s {}", title_, what, key.Name());
}

}  // namespace ptop
