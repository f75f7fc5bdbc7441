#include "daemon/stalls.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "collector/measure/stall_measurement.h"
#include "hists/names/name_copier.h"

namespace ptop {

bool IsStallEvent(const EventDescription& event) { return event.name == kStallEvent; }

uint64_t StalledNanosIn(const Profile& profile) {
  for (const Profile::Event& event : profile.events) {
    if (IsStallEvent(event.description)) return event.counts.period;
  }
  return 0;
}

void RemoveStalls(Profile& profile) {
  std::erase_if(profile.events, [](const Profile::Event& event) { return IsStallEvent(event.description); });
}

bool MeasuresElapsedTime(const Profile& profile) {
  return !profile.events.empty() && profile.events[0].description.unit == Unit::kElapsedNanoseconds;
}

Profile AsElapsedTime(Profile profile, StallView view) {
  if (profile.events.empty() || MeasuresElapsedTime(profile)) return profile;
  const auto names = std::make_shared<Names>();
  NameCopier copier(*profile.names, *names);
  Profile::Event elapsed{{std::string(view == StallView::kWall ? kWallEvent : kOffCpuEvent),
                          Unit::kElapsedNanoseconds, profile.events[0].description.has_stacks}};
  std::vector<FrameId> frames;
  bool wants_cpu_time = view == StallView::kWall;
  for (const Profile::Event& event : profile.events) {
    const bool is_running =
        event.description.unit == Unit::kCpuNanoseconds && std::exchange(wants_cpu_time, false);
    if (!is_running && !IsStallEvent(event.description)) continue;
    if (view == StallView::kWall) elapsed.counts += event.counts;
    for (Profile::Stack stack : event.stacks) {
      Context context = (*names)[copier.Copy(stack.context)];
      if (is_running) context.wait.state = ThreadState::kRunning;
      if (view == StallView::kBlocked) {
        if (context.wait.state != ThreadState::kBlocked) continue;
        elapsed.counts.samples += stack.samples;
        elapsed.counts.period += stack.period;
        if (context.cut != CutReason::kNotCut) elapsed.counts.AddCut(context.cut, stack.samples);
      }
      copier.Copy(event.FramesOf(stack), frames);
      stack.context = names->Intern(context);
      stack.first_frame = elapsed.frames.size();
      stack.depth = frames.size();
      elapsed.frames.insert(elapsed.frames.end(), frames.begin(), frames.end());
      elapsed.stacks.push_back(stack);
    }
  }
  profile.names = names;
  profile.events.clear();
  profile.events.push_back(std::move(elapsed));
  return profile;
}

}  // namespace ptop
