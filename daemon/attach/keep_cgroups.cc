#include "daemon/attach/keep_cgroups.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

namespace ptop {

void KeepCgroups(const CgroupFilter& filter, Profile& profile) {
  if (filter.empty()) return;
  const Names& names = *profile.names;
  absl::flat_hash_map<StringId, bool> kept;
  for (Profile::Event& event : profile.events) {
    std::erase_if(event.stacks, [&](const Profile::Stack& stack) {
      const auto [entry, added] = kept.try_emplace(names[stack.context].cgroup);
      if (added) entry->second = filter.Keeps(names[entry->first]);
      if (entry->second) return false;
      event.counts.samples -= stack.samples;
      event.counts.filtered += stack.samples;
      event.counts.period -= stack.period;
      if (event.FramesOf(stack).back() == kTruncatedFrame) {
        uint64_t& cuts = event.counts.cuts[IndexOf(names[stack.context].cut)];
        cuts -= std::min(cuts, stack.samples);
        event.counts.truncated -= std::min(event.counts.truncated, stack.samples);
      }
      return true;
    });
    event.counts.truncated = std::min(event.counts.truncated, event.counts.samples);
    event.counts.trimmed = std::min(event.counts.trimmed, event.counts.samples);
    event.counts.cpu_nanos = event.counts.unsampled_nanos = 0;  // They were the whole target's.
  }
}

}  // namespace ptop
