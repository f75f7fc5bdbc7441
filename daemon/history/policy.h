#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "daemon/history/store.h"

namespace ptop {

// What history rolls up, forgets and reads.

struct Retention {
  int64_t keep_nanos = 7 * 24 * 3600 * int64_t{kNanosPerSecond};
  int64_t max_bytes = int64_t{1} << 30;  // Of the database and its log together.

  bool operator==(const Retention&) const = default;
};

// The next roots that make a whole roll-up, lowest tier first; empty if there are none. `wall_nanos` is where
// the open interval begins.
std::vector<StoredProfile> NextRollUp(std::span<const StoredProfile> roots, int64_t wall_nanos);

// A burst can fill the store before its minute or hour is over, and a profile cannot be deleted until it has
// been rolled up. So at the size limit, these roots are rolled up early. Empty if there is no need.
StatusOr<std::vector<StoredProfile>> EarlyRollUp(HistoryStore& store, const Retention& retention);

// Deletes one thing that the retention settings no longer allow, and returns whether there was one. That is
// first what is too old. To make room, it is the oldest profiles of the largest tier, so tiers share the
// space and a quiet host keeps detail longer.
StatusOr<bool> ExpireOne(HistoryStore& store, const Retention& retention, int64_t boot_nanos);

// Plain pprof that a client can read and rank in well under a second.
inline constexpr int64_t kWindowReadBytes = int64_t{12} << 20;

// The spans to add up for a window: each sample in it is in exactly one. They are as fine as `budget_bytes`
// allows. An edge moves outward to that of the finest span that is stored there, or for a window that would
// pass the budget, by up to 1% of its length.
StatusOr<std::vector<StoredProfile>> CoverWindow(HistoryStore& store, TimeRange window,
                                                 int64_t budget_bytes = kWindowReadBytes);

}  // namespace ptop
