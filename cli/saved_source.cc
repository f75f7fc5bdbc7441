#include "cli/saved_source.h"

namespace ptop {

SavedSource::SavedSource(const Profile& profile, std::string title, StoreOptions options)
    : store_(DescriptionsOf(profile), std::move(options)), title_(std::move(title)) {
  store_.Add(profile);
  store_.EndInterval(0);
  for (const Profile::Event& event : profile.events) {
    for (const Profile::Stack& stack : event.stacks) {
      const Context& context = (*profile.names)[stack.context];
      has_threads_ |= context.tid >= 0;
      has_cpus_ |= context.cpu >= 0;
    }
  }
}

Status SavedSource::CanServe(const Query& query) const {
  Needs needs{.threads = false, .cpus = false};
  AddNeeds(query, needs);
  if (needs.threads && !has_threads_)
    return Failure("{} has no threads; ptop saves them with -s tid", title_);
  if (needs.cpus && !has_cpus_) return Failure("{} has no CPUs; ptop saves them with -s cpu", title_);
  if (!needs.registers.empty() || needs.time_slice_nanos != 0 || needs.weights) {
    return Failure("{} is a pprof profile, which has no registers, times or weights", title_);
  }
  return OkStatus();
}

}  // namespace ptop
