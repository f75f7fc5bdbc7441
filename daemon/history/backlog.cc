#include "daemon/history/backlog.h"

#include <algorithm>

namespace ptop {
namespace {

constexpr size_t kMaxOpenSlices = 16;
constexpr size_t kMaxWaitingIntervals = 1024;

}  // namespace

Status Backlog::AddSlice(PackedProfile slice) {
  {
    const std::lock_guard lock(mutex_);
    slices_.push_back(std::move(slice));
  }
  return slices_.size() < kMaxOpenSlices ? OkStatus() : JoinSlices();
}

// Only the adding thread changes slices_, so it may read them with no lock.
Status Backlog::JoinSlices() {
  ASSIGN_OR_RETURN(PackedProfile joined, JoinPieces(slices_));
  const std::lock_guard lock(mutex_);
  slices_.assign(1, joined);
  return OkStatus();
}

Status Backlog::CloseInterval() {
  if (slices_.empty()) return OkStatus();
  RETURN_IF_ERROR(JoinSlices());
  {
    const std::lock_guard lock(mutex_);
    closed_.push_back(std::move(slices_[0]));
    slices_.clear();
  }
  return JoinOverflow();
}

// Merges the neighbouring intervals that cover the least time, so that all waiting intervals grow coarser
// evenly. The oldest is left alone, because it may be being written.
Status Backlog::JoinOverflow() {
  constexpr size_t kRun = 4;
  std::vector<PackedProfile> run;
  {
    const std::lock_guard lock(mutex_);
    size_t bytes = 0;
    for (const PackedProfile& piece : closed_) bytes += piece.packed->size();
    if (closed_.size() <= kRun + 1 || (bytes <= max_bytes_ && closed_.size() <= kMaxWaitingIntervals)) {
      return OkStatus();
    }
    const auto length = [&](size_t first) {
      return closed_[first + kRun].boot_nanos - closed_[first].boot_nanos;
    };
    size_t best = 1;
    for (size_t first = 2; first + kRun < closed_.size(); ++first) {
      if (length(first) < length(best)) best = first;
    }
    run.assign(closed_.begin() + best, closed_.begin() + best + kRun);
  }
  ASSIGN_OR_RETURN(PackedProfile joined, JoinPieces(run));
  const std::lock_guard lock(mutex_);
  const auto first = std::find_if(closed_.begin(), closed_.end(),
                                  [&](const PackedProfile& piece) { return piece.packed == run[0].packed; });
  if (first == closed_.begin() || first == closed_.end()) return OkStatus();  // Writing has resumed.
  *first = std::move(joined);
  closed_.erase(first + 1, first + kRun);
  return OkStatus();
}

std::optional<PackedProfile> Backlog::Oldest() const {
  const std::lock_guard lock(mutex_);
  return closed_.empty() ? std::nullopt : std::optional(closed_.front());
}

void Backlog::RemoveOldest() {
  const std::lock_guard lock(mutex_);
  closed_.pop_front();
}

std::vector<PackedProfile> Backlog::All() const {
  const std::lock_guard lock(mutex_);
  std::vector<PackedProfile> pieces(closed_.begin(), closed_.end());
  pieces.insert(pieces.end(), slices_.begin(), slices_.end());
  return pieces;
}

}  // namespace ptop
