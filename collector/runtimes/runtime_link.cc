#include "collector/runtimes/runtime_link.h"

#include <sys/eventfd.h>

#include <algorithm>

namespace ptop {

RuntimeLink::RuntimeLink(CopierPort port)
    : port_(std::move(port)), wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

RuntimeLink::PlanHold RuntimeLink::SetPlan(const AddressSpaceKey& key, const CopyPlan& plan) {
  // Loading takes a while, so the reader must not wait for it. Until it is done, nobody else uses the port.
  if (!program_.valid() && copier_error_ == 0) {
    const int result = port_({.kind = CopierRequest::Kind::kLoad});
    const std::lock_guard lock(mutex_);
    program_.Reset(std::max(result, -1));
    copier_error_ = -std::min(result, 0);
  }
  const std::lock_guard lock(mutex_);
  if (copier_error_ != 0 || port_({.kind = CopierRequest::Kind::kSetPlan, .key = key, .plan = plan}) != 0)
    return nullptr;
  const std::tuple<uint64_t, uint64_t, uint64_t> place(key.start_stack, key.start_code, key.end_code);
  if (PlanHold known = holds_[place].lock()) return known;
  PlanHold hold(this, [this, key, place](void* /*link*/) {
    const std::lock_guard erasing(mutex_);
    port_({.kind = CopierRequest::Kind::kErasePlan, .key = key});
    holds_.erase(place);
  });
  holds_[place] = hold;
  Hurry();
  return hold;
}

void RuntimeLink::SetWakeAtEachSample(bool wake) {
  if (wake_at_each_sample_.exchange(wake) != wake) Hurry();
}

void RuntimeLink::Hurry() const { eventfd_write(wake_.get(), 1); }

bool RuntimeLink::TakeWake() const {
  eventfd_t count = 0;
  return eventfd_read(wake_.get(), &count) == 0;
}

RuntimeLink::Demands RuntimeLink::demands() const {
  const std::lock_guard lock(mutex_);
  return {holds_.empty() || copier_error_ != 0 ? -1 : program_.get(), wake_at_each_sample_};
}

int RuntimeLink::SetOutput(int cpu, int event_fd) {
  const std::lock_guard lock(mutex_);
  return -port_({.kind = CopierRequest::Kind::kSetOutput, .cpu = cpu, .event_fd = event_fd});
}

}  // namespace ptop
