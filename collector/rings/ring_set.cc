#include "collector/rings/ring_set.h"

#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/clock.h"

namespace ptop {
namespace {

// Edge-triggered, because a pidfd stays readable.
void AddToRingEpoll(const UniqueFd& epoll, int fd, bool is_ring) {
  epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.u32 = is_ring}};
  epoll_ctl(epoll.get(), EPOLL_CTL_ADD, fd, &event);
}

Status ExplainLockedMemory(const RingSizes& sizes, size_t cpus, const Status& refusal) {
  const uint64_t kibibytes =
      (uint64_t{sizes.samples} + sizes.tasks + sizes.switches) * cpus / 1024 + 16 * cpus;
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  if (MessageOf(refusal) != ErrnoText(EPERM)) {
    return Failure("cannot map {} KiB of rings: {}; ask for less with -m", kibibytes, MessageOf(refusal));
  }
  return Failure(
      "the rings need {} KiB of locked memory, more than kernel.perf_event_mlock_kb (which all your "
      "profilers "
      "share) and `ulimit -l` ({} KiB) allow; ask for less with -m, or run: sudo prlimit --pid $$ "
      "--memlock={}",
      kibibytes, limit.rlim_cur / 1024, kibibytes * 1024);
}

}  // namespace

void RingSet::Unmap::operator()(perf_event_mmap_page* control) const { munmap(control, bytes); }

RingSet::RingSet(const KernelAccess& access, EventOpener open_event, RingSizes sizes, size_t watermark,
                 bool wake_for_tasks)
    : access_(access),
      open_event_(std::move(open_event)),
      sizes_(sizes),
      sample_watermark_(watermark),
      wake_for_tasks_(wake_for_tasks),
      epoll_(epoll_create1(EPOLL_CLOEXEC)),
      epoll_with_tasks_(epoll_create1(EPOLL_CLOEXEC)) {}

StatusOr<RingSet> RingSet::Create(const KernelAccess& access, const EventOpener& open_event,
                                  const BufferSizer& sizer, std::span<const int> cpus, bool wake_for_tasks) {
  // The allowance is shared with the user's other programs, so only trying can tell.
  for (RingSizes sizes = sizer.Preferred();;) {
    RingSet rings(access, open_event, sizes, sizer.Watermark(sizes.samples), wake_for_tasks);
    if (!rings.epoll_with_tasks_.valid()) return ExplainOpenError(errno, "dummy", access.policy);
    Status status;
    for (size_t next = 0; next < cpus.size() && status.ok(); ++next) status = rings.AddCpu(cpus[next]);
    if (status.ok()) return rings;
    if (!absl::IsResourceExhausted(status)) return status;
    if (!sizer.Shrink(sizes)) return ExplainLockedMemory(sizes, cpus.size(), status);
  }
}

Status RingSet::AddCpu(int cpu) {
  RETURN_IF_ERROR(AddRing(cpu, RingKind::kSamples, sizes_.samples, sample_watermark_));
  RETURN_IF_ERROR(AddRing(cpu, RingKind::kTasks, sizes_.tasks, wake_for_tasks_ ? 1 : sizes_.tasks / 4));
  return AddRing(cpu, RingKind::kSwitches, sizes_.switches, sizes_.switches / 8);
}

Status RingSet::AddRing(int cpu, RingKind kind, size_t size, size_t watermark) {
  if (size == 0 || rings_.contains({cpu, kind})) return OkStatus();
  OpenRequest request{.attr = access_.Quiet(), .tid = access_.whole_machine ? -1 : getpid(), .cpu = cpu};
  request.attr.watermark = 1;
  request.attr.wakeup_watermark = watermark;
  UniqueFd owner(open_event_(request));
  if (!owner.valid()) return ExplainOpenError(-owner.get(), "dummy", access_.policy);
  const size_t page = sysconf(_SC_PAGESIZE);
  void* memory = mmap(nullptr, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, owner.get(), 0);
  if (memory == MAP_FAILED) return absl::ResourceExhaustedError(ErrnoText(errno));

  auto* control = static_cast<perf_event_mmap_page*>(memory);
  new_rings_.emplace_back(control, Bytes(static_cast<const std::byte*>(memory) + page, size), kind);
  AddToRingEpoll(epoll_with_tasks_, owner.get(), true);
  if (watermark > 1) AddToRingEpoll(epoll_, owner.get(), true);
  rings_.emplace(std::pair(cpu, kind), MappedRing{std::move(owner), {control, Unmap{page + size}}});
  return OkStatus();
}

bool RingSet::TakeActivity(int cpu) {
  MappedRing& ring = rings_.at({cpu, RingKind::kSamples});
  const uint64_t head = __atomic_load_n(&ring.control->data_head, __ATOMIC_RELAXED);
  return std::exchange(ring.last_head, head) != head;
}

void RingSet::Watch(int fd) const {
  AddToRingEpoll(epoll_, fd, false);
  AddToRingEpoll(epoll_with_tasks_, fd, false);
}

bool RingSet::Wait(uint64_t timeout_nanos, bool for_tasks_too) const {
  std::array<epoll_event, 512> ready;
  const int count = epoll_wait((for_tasks_too ? epoll_with_tasks_ : epoll_).get(), ready.data(), ready.size(),
                               static_cast<int>((timeout_nanos + kNanosPerMilli - 1) / kNanosPerMilli));
  return std::any_of(ready.begin(), ready.begin() + std::max(count, 0),
                     [](const epoll_event& event) { return event.data.u32 == 0; });
}

}  // namespace ptop
