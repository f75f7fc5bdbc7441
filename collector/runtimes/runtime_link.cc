#include "collector/runtimes/runtime_link.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <utility>

#include "base/short_slice.h"

namespace ptop {

RuntimeLink::RuntimeLink(CopierPort port)
    : port_(std::move(port)), wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

int RuntimeLink::Ask(const CopierRequest& request) {
  const std::lock_guard lock(port_mutex_);
  return port_(request);
}

int RuntimeLink::Load(CopierRequest::Kind kind) {
  const int result = Ask({.kind = kind});
  if (result < 0) return -result;
  const std::lock_guard lock(mutex_);
  programs_.emplace_back(result);
  return 0;
}

RuntimeLink::PlanHold RuntimeLink::SetPlan(const AddressSpaceKey& key, const CopyPlan& plan) {
  if (!std::exchange(copies_lists_, true) && copier_error_ == 0)
    copier_error_ = Load(CopierRequest::Kind::kLoad);
  const std::lock_guard lock(mutex_);
  if (copier_error_ != 0 || Ask({.kind = CopierRequest::Kind::kSetPlan, .key = key, .plan = plan}) != 0)
    return nullptr;
  const std::tuple<uint64_t, uint64_t, uint64_t> place(key.start_stack, key.start_code, key.end_code);
  if (PlanHold known = holds_[place].lock()) return known;
  PlanHold hold(this, [this, key, place](void* /*link*/) {
    const std::lock_guard erasing(mutex_);
    Ask({.kind = CopierRequest::Kind::kErasePlan, .key = key});
    holds_.erase(place);
  });
  holds_[place] = hold;
  Hurry();
  return hold;
}

void RuntimeLink::SetStackPlan(uint64_t region, const StackPlan& plan) {
  if (!stack_ring_.valid() && stack_copy_error_ == 0) {
    const int error = Load(CopierRequest::Kind::kLoadForStacks);
    const int ring = error != 0 ? -error : Ask({.kind = CopierRequest::Kind::kOpenStackRing});
    const std::lock_guard lock(mutex_);
    stack_ring_.Reset(std::max(ring, -1));
    stack_copy_error_ = -std::min(ring, 0);
  }
  if (stack_copy_error_ != 0 ||
      Ask({.kind = CopierRequest::Kind::kSetStackPlan, .stack_region = region, .stack_plan = plan}) != 0)
    return;
  has_stack_plans_ = true;
  // The next samples tell how much of the plan is needed.
  if (stack_regions_.insert(region).second) Hurry();
}

void RuntimeLink::EraseStackPlan(uint64_t region) {
  if (stack_regions_.erase(region) != 0)
    Ask({.kind = CopierRequest::Kind::kEraseStackPlan, .stack_region = region});
  has_stack_plans_ = !stack_regions_.empty();
}

void RuntimeLink::SetWakeAtEachSample(bool wake) {
  if (wake_at_each_sample_.exchange(wake) == wake) return;
  // On a shared CPU, ptop would otherwise run only once the program gives way. That is mostly at a system
  // call, whose caller would then get the samples.
  if (wake) AskForShortSlices();
  Hurry();
}

void RuntimeLink::Hurry() const { eventfd_write(wake_.get(), 1); }

bool RuntimeLink::TakeWake() const {
  eventfd_t count = 0;
  return eventfd_read(wake_.get(), &count) == 0;
}

RuntimeLink::Demands RuntimeLink::demands() const {
  const std::lock_guard lock(mutex_);
  const bool has_plans =
      (!holds_.empty() && copier_error_ == 0) || (has_stack_plans_ && stack_copy_error_ == 0);
  return {has_plans ? programs_.back().get() : -1, stack_ring_.get(), wake_at_each_sample_};
}

int RuntimeLink::SetOutput(int cpu, int event_fd) {
  return -Ask({.kind = CopierRequest::Kind::kSetOutput, .cpu = cpu, .event_fd = event_fd});
}

}  // namespace ptop
