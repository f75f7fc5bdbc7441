#include "daemon/history/store.h"

#include <algorithm>

#include "base/hash.h"
#include "base/time_range.h"

namespace ptop {
namespace {

constexpr int64_t kHistoryApplicationId = 0x70746f70;  // "ptop"

constexpr std::string_view kHistorySchema = R"(
  CREATE TABLE spans (
    id INTEGER PRIMARY KEY AUTOINCREMENT, tier INTEGER NOT NULL, parent INTEGER NOT NULL,
    begin_nanos INTEGER NOT NULL, end_nanos INTEGER NOT NULL, age_clock INTEGER NOT NULL,
    busy_nanos INTEGER NOT NULL, packed_bytes INTEGER NOT NULL, plain_bytes INTEGER NOT NULL);
  CREATE INDEX spans_by_parent ON spans (parent);
  CREATE INDEX spans_with_profile ON spans (tier, id, packed_bytes) WHERE packed_bytes > 0;
  CREATE INDEX timeline ON spans (end_nanos, begin_nanos, busy_nanos, tier) WHERE tier = 0;
  CREATE TABLE profiles (span INTEGER PRIMARY KEY, pprof_zstd BLOB NOT NULL);
  CREATE TABLE facts (name BLOB PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
)";

// The intervals that hold stalls. Version 0.1 neither made this table nor minds it, so the version is the
// same.
constexpr std::string_view kStalledTable = "CREATE TABLE IF NOT EXISTS stalled (span INTEGER PRIMARY KEY);";

constexpr std::string_view kWithDescendants = R"(
  WITH RECURSIVE below (id) AS (
    SELECT id FROM spans WHERE parent = ?1 UNION SELECT spans.id FROM spans JOIN below ON parent = below.id)
)";

}  // namespace

StatusOr<HistoryStore> HistoryStore::Open(const std::string& path, const std::string& boot_id,
                                          const Moment& now) {
  ASSIGN_OR_RETURN(Database database, Database::Open(path));
  HistoryStore store(std::move(database));
  RETURN_IF_ERROR(store.Prepare());
  RETURN_IF_ERROR(store.SetAgeClock(boot_id, now));
  store.database_.NoteFiles();
  return store;
}

StatusOr<HistoryStore> HistoryStore::OpenReadOnly(const std::string& path) {
  ASSIGN_OR_RETURN(Database database, Database::OpenReadOnly(path));
  HistoryStore store(std::move(database));
  ASSIGN_OR_RETURN(const bool has_tables, store.HasTables());
  if (!has_tables) return absl::NotFoundError(fmt::format("{} is empty", path));
  return store;
}

StatusOr<bool> HistoryStore::HasTables() {
  ASSIGN_OR_RETURN(const int64_t version, database_.Number("PRAGMA user_version"));
  if (version > kHistoryVersion) {
    return absl::UnimplementedError(fmt::format(
        "it has version {} and this ptop reads only {}; upgrade ptop, or give another --state-dir", version,
        kHistoryVersion));
  }
  ASSIGN_OR_RETURN(const int64_t application, database_.Number("PRAGMA application_id"));
  ASSIGN_OR_RETURN(const int64_t tables, database_.Number("SELECT count(*) FROM sqlite_master"));
  if (tables != 0 && (application != kHistoryApplicationId || version != kHistoryVersion)) {
    return absl::DataLossError("it is not ptop's history");
  }
  return tables != 0;
}

Status HistoryStore::Prepare() {
  ASSIGN_OR_RETURN(const bool has_tables, HasTables());
  database_.AllowCheckpointOnClose();
  // Debian's SQLite would overwrite every deleted profile with zeros.
  RETURN_IF_ERROR(database_.Script(R"(
    PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    PRAGMA wal_autocheckpoint = 256; PRAGMA journal_size_limit = 2097152; PRAGMA cache_size = -512;
    PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY)"));
  if (has_tables) return database_.Script(std::string(kStalledTable));
  return database_.Transaction([&] {
    return database_.Script(fmt::format("{} {} PRAGMA application_id = {}; PRAGMA user_version = {}",
                                        kHistorySchema, kStalledTable, kHistoryApplicationId,
                                        kHistoryVersion));
  });
}

// Within one boot the age clock is CLOCK_BOOTTIME. Only the wall clock can tell how long the machine was off.
Status HistoryStore::SetAgeClock(const std::string& boot_id, const Moment& now) {
  const auto boot = static_cast<int64_t>(HashText(boot_id));
  ASSIGN_OR_RETURN(const int64_t last_boot, Fact("boot"));
  ASSIGN_OR_RETURN(age_clock_offset_, Fact("age clock offset"));
  if (boot == last_boot) return OkStatus();
  ASSIGN_OR_RETURN(const std::optional<StoredProfile> last,
                   SelectFirst("WHERE tier = 0 ORDER BY id DESC", {}));
  ASSIGN_OR_RETURN(const int64_t latest, database_.Number("SELECT max(end_nanos) FROM spans WHERE tier = 0"));
  age_clock_offset_ =
      last ? last->age_clock + NanosIn(last->range) + std::max<int64_t>(now.wall - latest, 0) - now.boot : 0;
  return database_.Transaction([&] {
    RETURN_IF_ERROR(SetFact("boot", boot));
    return SetFact("age clock offset", age_clock_offset_);
  });
}

StatusOr<int64_t> HistoryStore::Insert(const StoredProfile& span, const std::string& packed) {
  ASSIGN_OR_RETURN(
      const int64_t id,
      database_.Number("INSERT INTO spans VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
                       {span.tier, span.parent, span.range.begin_epoch_nanos, span.range.end_epoch_nanos,
                        span.age_clock, span.busy_nanos, static_cast<int64_t>(packed.size()),
                        static_cast<int64_t>(UnpackedSize(packed))}));
  RETURN_IF_ERROR(database_.Run("INSERT INTO profiles VALUES (?, ?)", {id, packed}));
  return id;
}

Status HistoryStore::AddInterval(const PackedProfile& interval) {
  const StoredProfile span{.range = interval.range,
                           .age_clock = AgeClockAt(interval.boot_nanos),
                           .busy_nanos = static_cast<int64_t>(interval.busy_nanos)};
  return database_.Transaction([&]() -> Status {
    ASSIGN_OR_RETURN(const int64_t id, Insert(span, *interval.packed));
    return interval.has_stalls ? database_.Run("INSERT INTO stalled VALUES (?)", {id}) : OkStatus();
  });
}

Status HistoryStore::AddRollUp(std::span<const StoredProfile> children, const std::string& packed) {
  StoredProfile parent{.tier = children[0].tier + 1, .age_clock = children[0].age_clock};
  for (const StoredProfile& child : children) {
    parent.range = Hull(parent.range, child.range);
    parent.busy_nanos += child.busy_nanos;
  }
  return database_.Transaction([&]() -> Status {
    ASSIGN_OR_RETURN(const int64_t id, Insert(parent, packed));
    for (const StoredProfile& child : children) {
      RETURN_IF_ERROR(database_.Run("UPDATE spans SET parent = ? WHERE id = ?", {id, child.id}));
    }
    return OkStatus();
  });
}

Status HistoryStore::DropDetailUnder(int64_t parent) {
  RETURN_IF_ERROR(
      database_.Run(fmt::format("{} DELETE FROM profiles WHERE span IN below", kWithDescendants), {parent}));
  return database_.Run(
      fmt::format("{} UPDATE spans SET packed_bytes = 0 WHERE id IN below AND packed_bytes > 0",
                  kWithDescendants),
      {parent});
}

Status HistoryStore::DropDetail(int64_t parent) {
  return database_.Transaction([&] { return DropDetailUnder(parent); });
}

Status HistoryStore::Dissolve(const StoredProfile& root) {
  return database_.Transaction([&] {
    RETURN_IF_ERROR(database_.Run("UPDATE spans SET parent = ? WHERE parent = ? AND packed_bytes > 0",
                                  {StoredProfile::kOutlivedParent, root.id}));
    RETURN_IF_ERROR(database_.Run(
        fmt::format("{} DELETE FROM stalled WHERE span IN below OR span = ?1", kWithDescendants), {root.id}));
    RETURN_IF_ERROR(database_.Run(
        fmt::format("{} DELETE FROM spans WHERE id IN below OR id = ?1", kWithDescendants), {root.id}));
    return database_.Run("DELETE FROM profiles WHERE span = ?", {root.id});
  });
}

// In small steps, since each moves pages through the log.
Status HistoryStore::ReturnFreeSpace() {
  for (int64_t before = INT64_MAX;;) {
    ASSIGN_OR_RETURN(const int64_t free_pages, database_.Number("PRAGMA freelist_count"));
    if (free_pages == 0 || free_pages >= before) return OkStatus();
    before = free_pages;
    RETURN_IF_ERROR(database_.Script("PRAGMA incremental_vacuum(256)"));
  }
}

StatusOr<std::vector<StoredProfile>> HistoryStore::Select(std::string_view clauses,
                                                          std::initializer_list<Database::Value> values) {
  std::vector<StoredProfile> spans;
  RETURN_IF_ERROR(
      database_.Run(fmt::format("SELECT * FROM spans {}", clauses), values, [&](const Database::Row& row) {
        spans.push_back({.id = row.Number(0),
                         .tier = row.Number(1),
                         .parent = row.Number(2),
                         .range = {row.Number(3), row.Number(4)},
                         .age_clock = row.Number(5),
                         .busy_nanos = row.Number(6),
                         .packed_bytes = row.Number(7),
                         .plain_bytes = row.Number(8)});
      }));
  const auto is_sound = [](const StoredProfile& span) {
    return span.tier >= 0 && span.tier <= kTopTier && (span.parent <= 0 || span.parent > span.id) &&
           span.id > 0;
  };
  if (!std::all_of(spans.begin(), spans.end(), is_sound))
    return absl::DataLossError("a span is out of place");
  return spans;
}

StatusOr<std::optional<StoredProfile>> HistoryStore::SelectFirst(
    std::string_view clauses, std::initializer_list<Database::Value> values) {
  ASSIGN_OR_RETURN(const std::vector<StoredProfile> spans,
                   Select(fmt::format("{} LIMIT 1", clauses), values));
  return spans.empty() ? std::nullopt : std::optional(spans[0]);
}

StatusOr<std::vector<StoredProfile>> HistoryStore::Roots() {
  return Select("WHERE parent IN (0, -1) ORDER BY age_clock, id");
}

StatusOr<std::vector<StoredProfile>> HistoryStore::Children(int64_t parent) {
  return Select("INDEXED BY spans_by_parent WHERE parent = ? AND packed_bytes > 0 ORDER BY id", {parent});
}

StatusOr<std::optional<StoredProfile>> HistoryStore::OldestRolledUp(int64_t tier) {
  return SelectFirst(
      "INDEXED BY spans_with_profile WHERE tier = ? AND packed_bytes > 0 AND parent > 0 ORDER BY id", {tier});
}

StatusOr<std::optional<StoredProfile>> HistoryStore::IntervalAfter(int64_t id, int64_t ending_after) {
  return SelectFirst(
      "INDEXED BY spans_with_profile WHERE tier = 0 AND packed_bytes > 0 AND id > ? AND end_nanos > ? ORDER "
      "BY id",
      {id, ending_after});
}

StatusOr<int64_t> HistoryStore::IntervalsBetween(int64_t after_id, int64_t before_id) {
  return database_.Number("SELECT count(*) FROM spans WHERE tier = 0 AND id > ? AND id < ?",
                          {after_id, before_id});
}

Status HistoryStore::EachInterval(TimeRange range, const std::function<void(TimeRange, int64_t)>& visit) {
  return database_.Run(
      "SELECT begin_nanos, end_nanos, busy_nanos FROM spans WHERE tier = 0 AND end_nanos > ? AND begin_nanos "
      "< ?",
      {range.begin_epoch_nanos, range.end_epoch_nanos}, [&](const Database::Row& row) {
        visit({row.Number(0), row.Number(1)}, row.Number(2));
      });
}

StatusOr<std::vector<TimeRange>> HistoryStore::StalledIntervals(TimeRange range) {
  std::vector<TimeRange> intervals;
  ASSIGN_OR_RETURN(const int64_t tables,
                   database_.Number("SELECT count(*) FROM sqlite_master WHERE name = 'stalled'"));
  if (tables == 0) return intervals;
  RETURN_IF_ERROR(
      database_.Run("SELECT begin_nanos, end_nanos FROM stalled CROSS JOIN spans ON id = span WHERE "
                    "end_nanos > ? AND begin_nanos < ?",
                    {range.begin_epoch_nanos, range.end_epoch_nanos}, [&](const Database::Row& row) {
                      intervals.push_back({row.Number(0), row.Number(1)});
                    }));
  return intervals;
}

StatusOr<std::string> HistoryStore::ProfileOf(const StoredProfile& span) {
  std::string packed;
  // Ids start again in a store that replaces a damaged one.
  RETURN_IF_ERROR(database_.Run(
      "SELECT pprof_zstd FROM profiles JOIN spans ON id = span WHERE id = ? AND end_nanos = ?",
      {span.id, span.range.end_epoch_nanos}, [&](const Database::Row& row) { packed = row.Bytes(0); }));
  if (packed.empty()) return absl::NotFoundError("a stored profile is gone");
  return packed;
}

StatusOr<int64_t> HistoryStore::TierBytes(int64_t tier) {
  return database_.Number("SELECT sum(packed_bytes) FROM spans WHERE tier = ? AND packed_bytes > 0", {tier});
}

StatusOr<int64_t> HistoryStore::UsedBytes() {
  return database_.Number(
      "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, "
      "pragma_page_size");
}

StatusOr<TimeRange> HistoryStore::Extent() {
  ASSIGN_OR_RETURN(const std::vector<StoredProfile> roots, Roots());
  TimeRange extent;
  for (const StoredProfile& root : roots) extent = Hull(extent, root.range);
  return extent;
}

StatusOr<int64_t> HistoryStore::Fact(std::string_view name) {
  return database_.Number("SELECT value FROM facts WHERE name = ?", {name});
}

Status HistoryStore::SetFact(std::string_view name, int64_t value) {
  return database_.Run("INSERT OR REPLACE INTO facts VALUES (?, ?)", {name, value});
}

}  // namespace ptop
