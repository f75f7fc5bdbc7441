#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "daemon/packed_profile.h"

namespace ptop {

// What has been sampled and is not yet on disk: the slices of the open interval, and closed intervals. One
// thread adds, one takes, and any may look. No call waits for I/O or for merging by another.
//
// When the disk stays full, the oldest intervals are joined into one, so totals survive in bounded memory.
class Backlog {
 public:
  static constexpr size_t kDefaultMaxBytes = size_t{6} << 20;

  explicit Backlog(size_t max_bytes = kDefaultMaxBytes) : max_bytes_(max_bytes) {}

  Status AddSlice(PackedProfile slice);
  Status CloseInterval();

  // The oldest closed interval, which stays until Remove.
  std::optional<PackedProfile> Oldest() const;
  void RemoveOldest();

  // Oldest first, the open interval's slices included.
  std::vector<PackedProfile> All() const;

 private:
  Status JoinSlices();
  Status JoinOverflow();

  const size_t max_bytes_;
  mutable std::mutex mutex_;
  std::vector<PackedProfile> slices_;
  std::deque<PackedProfile> closed_;
};

}  // namespace ptop
