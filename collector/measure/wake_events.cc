#include "collector/measure/wake_events.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <utility>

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
  if (!access.whole_machine) return Failure("run ptop with sudo");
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

int WakeEvents::Open(const std::set<int>& cpus, const std::string& filter, int allowance) {
  if (filter.empty()) {
    Close();
    return 0;
  }
  std::vector<UniqueFd> events;
  std::vector<uint64_t> ids;
  for (const int cpu : cpus) {
    const int fd = events.emplace_back(open_event_({.attr = attr_, .cpu = cpu})).get();
    if (fd < 0) return -fd;
    if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rings_.OwnerOf(cpu, kind_)) != 0 ||
        ioctl(fd, PERF_EVENT_IOC_ID, &ids.emplace_back()) != 0 ||
        ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter.c_str()) != 0 ||
        ioctl(fd, allowance != 0 ? PERF_EVENT_IOC_REFRESH : PERF_EVENT_IOC_ENABLE, allowance) != 0)
      return errno;
  }
  events_ = std::move(events);
  earlier_ids_ = std::exchange(ids_, std::move(ids));
  filter_ = filter;
  samples_ = 0;
  return 0;
}

void WakeEvents::Close() {
  events_.clear();
  filter_.clear();
}

bool WakeEvents::Claim(uint64_t id) {
  const bool is_present = std::ranges::binary_search(ids_, id);
  samples_ += is_present;
  return is_present || std::ranges::binary_search(earlier_ids_, id);
}

}  // namespace ptop
