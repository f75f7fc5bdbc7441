#include "daemon/live_feed.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <chrono>

#include "base/clock.h"

namespace ptop {
namespace {

constexpr size_t kLiveFeedBytes = size_t{4} << 20;
constexpr size_t kLiveFeedSlices = 64;
// However many clients ask, slices are no shorter than this.
constexpr uint64_t kShortestSliceNanos = 50 * kNanosPerMilli;
constexpr std::chrono::seconds kFreshenPatience(3);

}  // namespace

LiveFeed::LiveFeed() : demand_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

void LiveFeed::BeginSlice() {
  const std::lock_guard lock(mutex_);
  eventfd_t demands = 0;
  eventfd_read(demand_.get(), &demands);
  ++begun_;
  begun_at_nanos_ = NowNanos();
}

void LiveFeed::Publish(const PackedProfile& slice, SourceState state) {
  const std::lock_guard lock(mutex_);
  slices_.push_back(slice);
  bytes_ += slice.packed->size();
  while (slices_.size() > 1 && (bytes_ > kLiveFeedBytes || slices_.size() > kLiveFeedSlices)) {
    bytes_ -= slices_.front().packed->size();
    slices_.pop_front();
  }
  ++published_;
  state_ = std::move(state);
  published_changed_.notify_all();
}

void LiveFeed::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  published_changed_.notify_all();
}

uint64_t LiveFeed::Freshen() {
  std::unique_lock lock(mutex_);
  uint64_t wanted = begun_;
  if (NowNanos() - begun_at_nanos_ >= kShortestSliceNanos) {
    ++wanted;
    eventfd_write(demand_.get(), 1);
  }
  published_changed_.wait_for(lock, kFreshenPatience, [&] { return published_ >= wanted || closed_; });
  return published_;
}

LiveFeed::News LiveFeed::After(uint64_t place) const {
  const std::lock_guard lock(mutex_);
  const uint64_t wanted = published_ - std::min(place, published_);
  const auto count = static_cast<ptrdiff_t>(std::min<uint64_t>(wanted, slices_.size()));
  return {{slices_.end() - count, slices_.end()}, published_, wanted > slices_.size()};
}

SourceState LiveFeed::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

}  // namespace ptop
