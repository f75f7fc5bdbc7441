#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "daemon/history/database.h"
#include "daemon/interval_clock.h"
#include "daemon/packed_profile.h"

namespace ptop {

inline constexpr int64_t kHistoryVersion = 1;

// Tier 0 holds the intervals. Each further tier holds their roll-ups over this many seconds.
inline constexpr std::array<int64_t, 6> kTierSeconds = {0, 60, 600, 3600, 6 * 3600, 24 * 3600};
inline constexpr int64_t kTopTier = kTierSeconds.size() - 1;

// One interval or roll-up. Spans form trees: a roll-up's profile is the sum of its children's, which keep
// their own for as long as there is room, and lose them all at once.
struct StoredProfile {
  static constexpr int64_t kAwaitsParent = 0;
  static constexpr int64_t kOutlivedParent = -1;

  int64_t id = 0;
  int64_t tier = 0;
  int64_t parent = kAwaitsParent;
  TimeRange range;
  int64_t age_clock = 0;  // At its beginning.
  int64_t busy_nanos = 0;
  int64_t packed_bytes = 0;  // Zero once its profile is gone.
  int64_t plain_bytes = 0;
};

// History's tables. Each change is one durable transaction. One thread at a time.
class HistoryStore {
 public:
  // A newer schema is an Unimplemented error, and is left untouched. `boot_id` changes when `now.boot`
  // restarts.
  static StatusOr<HistoryStore> Open(const std::string& path, const std::string& boot_id, const Moment& now);

  // As Database::OpenReadOnly. A NotFound error if nothing was ever stored there.
  static StatusOr<HistoryStore> OpenReadOnly(const std::string& path);

  // Whether what is written now would no longer be found at the store's path.
  bool Displaced() const { return database_.Displaced(); }
  // Moves all from the log into the file, wherever that now is.
  Status Checkpoint() { return database_.Script("PRAGMA wal_checkpoint(TRUNCATE)"); }

  // Age is told by a clock that no step of the wall clock moves, so that a wrong date expires nothing.
  int64_t AgeClockAt(int64_t boot_nanos) const { return boot_nanos + age_clock_offset_; }

  Status AddInterval(const PackedProfile& interval);
  Status AddRollUp(std::span<const StoredProfile> children, const std::string& packed);
  // Drops the profiles of everything under these roll-ups. The spans stay, for the timeline.
  Status DropDetail(int64_t parent);
  // Removes a root. Its children become roots if they have profiles, and else go with it.
  Status Dissolve(const StoredProfile& root);
  Status ReturnFreeSpace();

  // Oldest first.
  StatusOr<std::vector<StoredProfile>> Roots();
  // Empty if they have no profiles.
  StatusOr<std::vector<StoredProfile>> Children(int64_t parent);
  StatusOr<std::optional<StoredProfile>> OldestRolledUp(int64_t tier);
  StatusOr<std::optional<StoredProfile>> IntervalAfter(int64_t id, int64_t ending_after);
  StatusOr<int64_t> IntervalsBetween(int64_t after_id, int64_t before_id);
  Status EachInterval(TimeRange range, const std::function<void(TimeRange, int64_t busy_nanos)>& visit);
  StatusOr<std::vector<TimeRange>> StalledIntervals(TimeRange range);
  // A NotFound error if it is gone.
  StatusOr<std::string> ProfileOf(const StoredProfile& span);
  StatusOr<int64_t> TierBytes(int64_t tier);
  StatusOr<int64_t> UsedBytes();
  StatusOr<TimeRange> Extent();

  // Zero if it was never set.
  StatusOr<int64_t> Fact(std::string_view name);
  Status SetFact(std::string_view name, int64_t value);

 private:
  explicit HistoryStore(Database database) : database_(std::move(database)) {}

  // False for a new database, and an error for one that is not history of this version.
  StatusOr<bool> HasTables();
  Status Prepare();
  Status SetAgeClock(const std::string& boot_id, const Moment& now);
  StatusOr<int64_t> Insert(const StoredProfile& span, const std::string& packed);
  StatusOr<std::vector<StoredProfile>> Select(std::string_view clauses,
                                              std::initializer_list<Database::Value> values = {});
  StatusOr<std::optional<StoredProfile>> SelectFirst(std::string_view clauses,
                                                     std::initializer_list<Database::Value> values);
  Status DropDetailUnder(int64_t parent);

  Database database_;
  int64_t age_clock_offset_ = 0;
};

}  // namespace ptop
