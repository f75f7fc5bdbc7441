#include "collector/rings/event_set.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "collector/events/event_parser.h"

namespace ptop {

int EventSet::OpenEncoding(const EventEncoding& encoding, int leader_fd, EventDescriptor& descriptor) const {
  const EventPlace& place = descriptor.place;
  OpenRequest request{encoding.attr, place.tid, place.cpu, leader_fd, place.cgroup_fd};
  request.attr.disabled = descriptor.leads;
  request.attr.inherit = place.inherit;
  request.attr.enable_on_exec = descriptor.leads && place.from_exec && HasTurn(descriptor);
  if (const std::vector<Pace>& paces = turns_[descriptor.event].paces; !paces.empty()) {
    paces[descriptor.turn].ApplyTo(request.attr);
    if (!(request.attr.sample_type & PERF_SAMPLE_PERIOD))
      descriptor.unstated_period = request.attr.sample_period;
  }
  if (encoding.companion) {
    descriptor.companion = OpenCompanion(*open_event_, *encoding.companion, request);
    if (!descriptor.companion.valid()) return -descriptor.companion.get();
  }
  descriptor.fd.Reset((*open_event_)(request));
  const int fd = descriptor.fd.get();
  if (fd < 0) return -fd;
  const bool joined = ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rings_->OwnerOf(place.cpu, kind_)) == 0 &&
                      ioctl(fd, PERF_EVENT_IOC_ID, &descriptor.id) == 0;
  return joined ? 0 : errno;
}

OpenFailure EventSet::OpenOnce(const EventPlace& place, std::vector<EventDescriptor>& opened) const {
  int leader_fd = -1;
  for (size_t index = 0; index < events_.size(); ++index) {
    const EventSpec& event = events_[index];
    if (event.group < 0 || event.group == static_cast<int>(index)) leader_fd = -1;
    for (const EventEncoding& encoding : event.encodings) {
      const bool covers = encoding.Covers(place.cpu);
      if (!covers && !encoding.MightCover(place.cpu)) continue;
      // If this kind of core lacks a group's leader, the next member becomes the leader. The same holds if
      // the leader takes turns: it is then a software event, which counts the same outside the group.
      const size_t turns = std::max<size_t>(turns_[index].paces.size(), 1);
      const int group_fd = turns > 1 ? -1 : leader_fd;
      int error = 0;
      for (size_t turn = 0; turn < turns && error == 0; ++turn) {
        EventDescriptor descriptor{.event = index, .place = place, .leads = group_fd < 0, .turn = turn};
        error = OpenEncoding(encoding, group_fd, descriptor);
        // Before it is enabled: tasks that have already inherited an event do not get its program.
        if (error == 0 && event.program_fd >= 0 &&
            ioctl(descriptor.fd.get(), PERF_EVENT_IOC_SET_BPF, event.program_fd) != 0)
          error = errno;
        if (error == 0) opened.push_back(std::move(descriptor));
      }
      if (error == ENOENT && !covers) continue;
      if (error != 0) return {error, event.name};
      if (turns == 1 && leader_fd < 0) leader_fd = opened.back().fd.get();
      break;
    }
  }
  return {};
}

OpenFailure EventSet::Open(const EventPlace& place) {
  constexpr int kAttempts = 4;
  std::vector<EventDescriptor> opened;
  OpenFailure failure = OpenOnce(place, opened);
  // A member is refused if its task has just swapped events with a new child.
  for (int attempt = 1; attempt < kAttempts && failure.error == EINVAL && place.inherit; ++attempt) {
    opened.clear();
    failure = OpenOnce(place, opened);
  }
  if (failure) return failure;
  for (EventDescriptor& descriptor : opened) {
    if (enabled_ && !std::exchange(descriptor.place.from_exec, false) && HasTurn(descriptor))
      SetEventEnabled(descriptor, true);
    descriptors_.push_back(std::move(descriptor));
  }
  return {};
}

void EventSet::SetEnabled(bool enabled) {
  enabled_ = enabled;
  for (EventDescriptor& descriptor : descriptors_) {
    if (!std::exchange(descriptor.place.from_exec, false))
      SetEventEnabled(descriptor, enabled && HasTurn(descriptor));
  }
}

void EventSet::SetTurn(size_t event, size_t turn) {
  const size_t before = std::exchange(turns_[event].current, turn);
  if (before == turn || !enabled_) return;
  // For a moment both count, or neither. Taking each way by turns evens that out.
  overlaps_turns_ = !overlaps_turns_;
  for (size_t first = 0; first < descriptors_.size(); ++first) {
    if (descriptors_[first].event != event || descriptors_[first].turn != 0) continue;
    if (overlaps_turns_) SetEventEnabled(descriptors_[first + turn], true);
    SetEventEnabled(descriptors_[first + before], false);
    if (!overlaps_turns_) SetEventEnabled(descriptors_[first + turn], true);
  }
}

std::vector<uint64_t> EventSet::CloseIf(absl::FunctionRef<bool(const EventDescriptor&)> condition) {
  std::vector<uint64_t> ids;
  bool closes = false;
  std::erase_if(descriptors_, [&](const EventDescriptor& descriptor) {
    if (descriptor.turn == 0) closes = condition(descriptor);
    if (!closes) return false;
    AddReading(descriptor, closed_);
    ids.push_back(descriptor.id);
    return true;
  });
  return ids;
}

EventReading EventSet::Read(const EventDescriptor& descriptor) const {
  // Alone: count, both times, id, lost. For a group: size, both times, then count, id and lost of each
  // member.
  std::array<uint64_t, 3 + 3 * kMaxEvents> words;
  const ssize_t bytes = read(descriptor.fd.get(), words.data(), sizeof words);
  if (bytes <= 0) return {.evicted = bytes == 0};
  const uint64_t format = events_[descriptor.event].encodings[0].attr.read_format;
  const bool group = format & PERF_FORMAT_GROUP;
  return {.running_nanos = words[2],
          .lost = format & PERF_FORMAT_LOST ? words[group ? 5 : 4] : 0,
          .enabled_nanos = words[1],
          .count = words[group ? 3 : 0]};
}

void EventSet::AddReading(const EventDescriptor& descriptor, std::vector<EventReading>& totals) const {
  const EventReading reading = Read(descriptor);
  totals[descriptor.event].running_nanos += reading.running_nanos;
  totals[descriptor.event].lost += reading.lost;
  totals[descriptor.event].count += reading.count;
}

std::vector<EventReading> EventSet::Totals() const {
  std::vector<EventReading> totals = closed_;
  for (const EventDescriptor& descriptor : descriptors_) AddReading(descriptor, totals);
  return totals;
}

void SetEventEnabled(const EventDescriptor& descriptor, bool enabled) {
  if (descriptor.leads)
    ioctl(descriptor.fd.get(), enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

bool HasEventEnded(const EventDescriptor& descriptor) {
  pollfd look{.fd = descriptor.fd.get()};
  return poll(&look, 1, 0) == 1 && (look.revents & POLLHUP);
}

}  // namespace ptop
