#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/time_range.h"
#include "hists/names/name_copier.h"
#include "hists/names/names.h"
#include "hists/names/sample.h"
#include "hists/query/query.h"
#include "hists/stacks/instruction_counts.h"
#include "hists/stacks/profile.h"
#include "hists/stacks/sample_log.h"
#include "hists/tables/table.h"
#include "hists/trees/call_tree.h"

namespace ptop {

inline constexpr size_t kLiveMemoryCap = size_t{56} << 20;
inline constexpr size_t kReportMemoryCap = size_t{1} << 30;

// For the log of samples, beside the cap.
inline constexpr size_t kLiveLogBytes = size_t{3} << 20;
inline constexpr size_t kReportLogBytes = size_t{128} << 20;

struct StoreOptions {
  Mode mode = Mode::kNormal;
  // Its rows grow as samples arrive, and are exact however much the store prunes. It may have no keys.
  Query query;
  // Without the store there are no trees, exports or other queries, and memory follows the rows alone.
  bool keep_stacks = true;
  bool count_instructions = true;
  size_t memory_cap = kLiveMemoryCap;
  size_t log_bytes = 0;  // Zero keeps no log, and so gives no timeline.
  double half_life_seconds = 10;
  // True if samples cannot be lost while the feeding thread waits, as with a file. Add may then pause to read
  // debug info.
  bool feeder_can_wait = false;
};

// When a saved profile's samples were taken.
struct ProfileTime {
  TimeRange range;                // For the log.
  std::optional<uint64_t> slice;  // For the time key.
};

// Whether the ids that a feeder has kept are still good. A compaction voids them all.
enum class [[nodiscard]] FeederIds{kKept, kVoided};

// The Hists of every event, and the Names that they share. One thread feeds; others ask. The memory cap
// covers stacks, rows and names: adding compacts the names whenever they have grown enough.
class ProfileStore {
 public:
  ProfileStore(std::vector<EventDescription> events, StoreOptions options);
  ~ProfileStore();

  const std::vector<EventDescription>& events() const;
  Mode mode() const;
  const StoreOptions& options() const;

  // Feeding.

  // For the ids in samples. Valid until the next compaction.
  Names& names();
  // The same, for a feeder that keeps ids past a compaction.
  std::shared_ptr<const Names> shared_names() const;
  // Takes each event's lock once. Adds to its counts of samples, period and cuts.
  FeederIds Add(std::span<const Sample> batch);
  // For samples that never get here.
  void AddCounts(size_t event, const EventCounts& counts);
  // Adds a profile's stacks and counts to the events of the same name. Its duration stands for the
  // interval's.
  void Add(const Profile& profile, const ProfileTime& time = {});
  // Moves to a Names that holds only what is still counted, which voids the feeder's ids.
  void Compact(const Renamer& rename = nullptr);
  // Looks up the inlined frames that a query might ask for later, while their files are still open.
  void LookUpDebugInfo();

  // Asking. Samples show once the interval that they arrived in has ended.

  void EndInterval(double seconds);
  // When the source has changed an event's rate.
  void SetFrequency(size_t event, uint64_t frequency);
  // Where its samples come from, for exports and comparisons. Adding a profile merges in that profile's.
  void SetProvenance(Provenance provenance);
  Provenance provenance() const;
  // When they began, for a feeder of samples.
  void SetStart(int64_t epoch_nanos);
  // The first event of each table, as the query groups them.
  std::vector<size_t> TableLeaders(const Query& query) const;
  Table Snapshot(size_t event, const Query& query);
  CallTree Tree(size_t event, const Query& query, const TreeRequest& request);
  // The trees under many rows, in one pass over the stacks.
  std::vector<CallTree> TreesUnder(size_t event, const Query& query, std::span<const RowId> rows,
                                   const CallGraphStyle& style);
  // The same trees in order, each with its index, so that only one is held at a time.
  using TreeVisitor = std::function<void(size_t, CallTree)>;
  void VisitTreesUnder(size_t event, const Query& query, std::span<const RowId> rows,
                       const CallGraphStyle& style, const TreeVisitor& visit);
  // A row's share (Children in Children mode, else Self) over the last minute, oldest first.
  std::vector<float> Trend(size_t event, const Query& query, RowId row);
  // By address. `function` is from Names::HashOf, since each of several namesakes has its own code.
  std::vector<InstructionHits> Hits(size_t event, Window window, uint64_t function);
  // The stacks that the query's filter keeps, in its window, with inlined frames if it asks for them.
  Profile Export(const Query& query);
  // Shows an event's log, ready to be read as the query asks. The feeder waits meanwhile.
  void VisitLog(size_t event, const Query& query,
                const std::function<void(const SampleLog&, const Names&)>& visit);
  // What the logs have of that time.
  Profile Replay(TimeRange range);
  // Exports everything and starts again empty, with no sample lost in between.
  Profile Drain();
  // From now on tables and trees carry their change from this profile. Null ends that.
  void SetBaseline(std::shared_ptr<const Profile> baseline);

 private:
  FeederIds CompactIfWorthwhile();

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ptop
