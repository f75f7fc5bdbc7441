#include "collector/measure/wake_events.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <utility>

#include "base/privilege_advice.h"
#include "collector/events/tracepoints.h"
#include "collector/proc/kernel_files.h"

namespace ptop {
namespace {

constexpr size_t kMostFilterRanges = 24;

// Tracepoints number threads as that namespace does.
bool IsInFirstPidNamespace() {
  constexpr ino_t kFirstPidNamespace = 0xEFFFFFFC;
  struct stat link {};
  return stat("/proc/self/ns/pid", &link) != 0 || link.st_ino == kFirstPidNamespace;
}

}  // namespace

StatusOr<WakeTracepoint> WakeTracepoint::Find(const EventDirectories& directories,
                                              const KernelAccess& access) {
  if (!access.whole_machine) return Failure("{}", HowToGetPrivilege("CAP_PERFMON"));
  if (!IsInFirstPidNamespace()) return Failure("run ptop outside the container");
  ASSIGN_OR_RETURN(const std::string format, TracepointFormat(directories, "sched/sched_waking"));
  const auto number_after = [&format](std::string_view before) {
    const size_t place = format.find(before);
    return place == format.npos ? 0 : std::strtoul(format.c_str() + place + before.size(), nullptr, 10);
  };
  const WakeTracepoint found{number_after("\nID: "), number_after(" pid;\toffset:")};
  if (found.id == 0 || found.tid_offset == 0) return Failure("this kernel's sched_waking is not as expected");
  return found;
}

int WakeTracepoint::WokenIn(Bytes raw) const {
  ByteReader fields(raw);
  fields.Take(tid_offset);
  return fields.Read<int32_t>();
}

std::string WakeFilter(std::vector<int> wanted, std::vector<int> unwanted, std::optional<int> newest) {
  std::ranges::sort(wanted);
  std::ranges::sort(unwanted);
  // Ranges end at the gaps that hold an unwanted thread, and then at the widest.
  std::vector<std::pair<int, size_t>> gaps;
  for (size_t i = 1; i < wanted.size(); ++i) {
    const auto next_unwanted = std::ranges::upper_bound(unwanted, wanted[i - 1]);
    const bool must_end = next_unwanted != unwanted.end() && *next_unwanted < wanted[i];
    if (wanted[i] - wanted[i - 1] > 1) gaps.emplace_back(must_end ? INT32_MAX : wanted[i] - wanted[i - 1], i);
  }
  std::ranges::sort(gaps, std::greater());
  std::vector<size_t> starts = {0, wanted.size()};
  for (size_t rank = 0; rank < gaps.size(); ++rank) {
    if (rank + 1 < kMostFilterRanges || gaps[rank].first == INT32_MAX) starts.push_back(gaps[rank].second);
  }
  std::ranges::sort(starts);
  std::vector<std::string> terms;
  for (size_t i = 1; !wanted.empty() && i < starts.size() && terms.size() < kMostFilterRanges; ++i) {
    const int first = wanted[starts[i - 1]], last = wanted[starts[i] - 1];
    terms.push_back(first == last ? fmt::format("pid=={}", first)
                                  : fmt::format("(pid>={}&&pid<={})", first, last));
  }
  if (newest)
    terms.push_back(fmt::format("pid>{}", unwanted.empty() ? *newest : std::max(*newest, unwanted.back())));
  return fmt::format("{}", fmt::join(terms, "||"));
}

int WakeEvents::Replace(const std::set<int>& cpus, const std::string& filter) {
  std::vector<Event> events;
  for (const int cpu : cpus) {
    Event& event = events.emplace_back(Event{UniqueFd(open_event_({.attr = attr_, .cpu = cpu}))});
    const int fd = event.fd.get();
    if (fd < 0) return -fd;
    if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rings_.OwnerOf(cpu, kind_)) != 0 ||
        ioctl(fd, PERF_EVENT_IOC_ID, &event.id) != 0 ||
        ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter.c_str()) != 0)
      return errno;
  }
  replaced_ = std::exchange(events_, std::move(events));
  filter_ = filter;
  return 0;
}

int WakeEvents::Open(const std::set<int>& cpus, const std::string& filter, int allowance) {
  samples_ = 0;
  if (filter.empty()) {
    Close();
    return 0;
  }
  if (filter != filter_ || events_.size() != cpus.size()) {
    if (const int error = Replace(cpus, filter); error != 0) return error;
  }
  for (Event& event : events_) {
    if (allowance == 0) ioctl(event.fd.get(), PERF_EVENT_IOC_ENABLE, 0);
    if (event.allowance >= allowance) continue;
    ioctl(event.fd.get(), PERF_EVENT_IOC_REFRESH, allowance - event.allowance);
    event.allowance = allowance;
  }
  // Only now, so that no wake-up falls between the two.
  for (Event& event : replaced_) event.fd = UniqueFd();
  return 0;
}

void WakeEvents::Close() {
  events_.clear();
  filter_.clear();
}

bool WakeEvents::Claim(uint64_t id) {
  const auto event = std::ranges::lower_bound(events_, id, {}, &Event::id);
  if (event == events_.end() || event->id != id)
    return std::ranges::binary_search(replaced_, id, {}, &Event::id);
  event->allowance = std::max(event->allowance - 1, 0);
  ++samples_;
  return true;
}

}  // namespace ptop
