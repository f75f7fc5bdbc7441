#include "daemon/fleet/push_parts.h"

#include "collector/proc/cgroup_filter.h"
#include "formats/pprof.h"
#include "hists/names/name_copier.h"

namespace ptop {
namespace {

Profile Relabelled(const Profile& profile, size_t max_depth) {
  const auto names = std::make_shared<Names>();
  const Names& old_names = *profile.names;
  NameCopier copier(old_names, *names);
  Profile result{names, {}, profile.start_epoch_nanos, profile.duration_nanos};
  for (const Profile::Event& old_event : profile.events) {
    Profile::Event& event =
        result.events.emplace_back(Profile::Event{old_event.description, old_event.counts});
    for (Profile::Stack stack : old_event.stacks) {
      const Context& context = old_names[stack.context];
      const std::span<const FrameId> frames = old_event.FramesOf(stack);
      stack.first_frame = event.frames.size();
      // Pyroscope would cut the leaf's end. This leaves room for the mark and the root.
      const size_t half = frames.size() < max_depth ? frames.size() : max_depth / 2 - 1;
      for (const FrameId frame : frames.first(half)) event.frames.push_back(copier.Copy(frame));
      if (half < frames.size()) {
        event.frames.push_back(kPrunedFrame);
        for (const FrameId frame : frames.last(half)) event.frames.push_back(copier.Copy(frame));
      }
      if (const std::string_view process = old_names[context.process]; !process.empty()) {
        event.frames.push_back(
            names->Intern(Frame{names->Intern(Function{.symbol = names->Intern(process)})}));
      }
      stack.depth = event.frames.size() - stack.first_frame;
      stack.context = names->Intern(Context{.cgroup = names->Intern(UnitOf(old_names[context.cgroup]))});
      event.stacks.push_back(stack);
    }
  }
  return result;
}

// Encodes these stacks of the one event in `profile`, halving them until they fit.
void AddPushParts(Profile& profile, std::span<const Profile::Stack> stacks, const PushLimits& limits,
                  std::vector<std::string>& parts) {
  if (stacks.empty()) return;
  if (stacks.size() <= limits.samples) {
    profile.events[0].stacks.assign(stacks.begin(), stacks.end());
    std::string part = EncodePprof(profile, {.cgroup_label = "unit", .for_server = true});
    if (part.size() <= limits.plain_bytes || stacks.size() == 1) {
      parts.push_back(std::move(part));
      ++profile.start_epoch_nanos;  // A server may take parts with one time and one series for repeats.
      return;
    }
  }
  AddPushParts(profile, stacks.first(stacks.size() / 2), limits, parts);
  AddPushParts(profile, stacks.subspan(stacks.size() / 2), limits, parts);
}

}  // namespace

std::vector<std::string> PushParts(const Profile& profile, const PushLimits& limits) {
  Profile whole = Relabelled(profile, limits.depth);
  std::vector<std::string> parts;
  // A part has one event, because the server names all its series after the period's type.
  Profile part{whole.names, {}, whole.start_epoch_nanos, whole.duration_nanos};
  for (Profile::Event& event : whole.events) {
    const std::vector<Profile::Stack> stacks = std::move(event.stacks);
    part.events.clear();
    part.events.push_back(std::move(event));
    AddPushParts(part, stacks, limits, parts);
  }
  return parts;
}

}  // namespace ptop
