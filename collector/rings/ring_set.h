#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"
#include "collector/plan/kernel_access.h"
#include "collector/records/ring.h"
#include "collector/rings/buffer_sizes.h"

namespace ptop {

// The rings of each CPU, and the wait for them. Each belongs to a dummy event of its own, so that it outlives
// the tasks and events that write to it, and a CPU's time offline. One thread at a time.
class RingSet {
 public:
  // With the largest rings that the kernel will lock. Without `wake_for_tasks`, records of mappings and tasks
  // wake nobody until their ring fills.
  static StatusOr<RingSet> Create(const KernelAccess& access, const EventOpener& open_event,
                                  const BufferSizer& sizer, std::span<const int> cpus, bool wake_for_tasks);

  const RingSizes& sizes() const { return sizes_; }
  // Does nothing for a CPU that has its rings.
  Status AddCpu(int cpu);
  // The rings that were added since the last call.
  std::vector<Ring> TakeNew() { return std::exchange(new_rings_, {}); }
  // For PERF_EVENT_IOC_SET_OUTPUT.
  int OwnerOf(int cpu, RingKind kind) const { return rings_.at({cpu, kind}).owner.get(); }
  // Whether the CPU has written a sample since the last call.
  bool TakeActivity(int cpu);

  // Wait also returns when this turns readable.
  void Watch(int fd) const;
  // True if a watched descriptor ended the wait.
  bool Wait(uint64_t timeout_nanos, bool for_tasks_too) const;

 private:
  struct Unmap {
    size_t bytes;
    void operator()(perf_event_mmap_page* control) const;
  };
  struct MappedRing {
    UniqueFd owner;
    std::unique_ptr<perf_event_mmap_page, Unmap> control;
    uint64_t last_head = 0;
  };

  RingSet(const KernelAccess& access, EventOpener open_event, RingSizes sizes, size_t watermark,
          bool wake_for_tasks);
  Status AddRing(int cpu, RingKind kind, size_t size, size_t watermark);

  KernelAccess access_;
  EventOpener open_event_;
  RingSizes sizes_;
  size_t sample_watermark_;
  bool wake_for_tasks_;
  UniqueFd epoll_;
  UniqueFd epoll_with_tasks_;
  std::map<std::pair<int, RingKind>, MappedRing> rings_;
  std::vector<Ring> new_rings_;
};

}  // namespace ptop
