#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "collector/records/ring.h"

namespace ptop {

// Releases the records of all rings in time order, because a sample on one CPU can depend on a mapping that
// was logged on another. Reader thread only. Holds a few words for each ring.
class RingMerger {
 public:
  void Add(Ring ring) { cursors_.push_back({ring}); }
  // Visits at least every record that was written before the call. False if `visit` refused one, which
  // stays in its ring.
  bool Drain(absl::FunctionRef<bool(const RingRecord&)> visit);
  // Whether a ring of samples was so full, since the last call, that the kernel may have lost some.
  bool TakeCrowded() { return std::exchange(crowded_, false); }

 private:
  struct Cursor {
    Ring ring;
    uint64_t due = 0;      // Records before this must be released.
    uint64_t visible = 0;  // Records before this may be.
  };
  using Candidate = std::pair<uint64_t, uint32_t>;  // The time of a ring's next record, and the ring.

  size_t LookAtHeads();
  static bool HasRecord(Cursor& cursor);

  std::vector<Cursor> cursors_;
  std::vector<Candidate> heap_;
  std::vector<std::byte> spare_;
  bool crowded_ = false;
};

}  // namespace ptop
