#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "hists/hists.h"
#include "hists/profile_store.h"
#include "hists/tables/table_builder.h"

namespace ptop {

// Shared by the feeding and the asking halves of ProfileStore. `query_mutex` is taken before any Hists'
// mutex, and guards all that follows it. The feeder takes it only to change those members, never to add
// samples.
struct ProfileStore::State {
  State(std::vector<EventDescription> event_descriptions, StoreOptions store_options);

  // Takes `query_mutex`; `with_debug_info` first looks up the new addresses, with no lock held.
  std::unique_lock<std::mutex> Lock(bool with_debug_info = false);
  size_t RowBytes() const;
  size_t MaxNameBytes() const;
  size_t MaxModules() const;
  bool HasTooManyModules() const { return names->module_count() > MaxModules(); }
  // Of an event that is about to be fed.
  HistsLimits LimitsFor(size_t event);
  void LookUpDebugInfoIfBlockingIsSafe(size_t event);

  Matching matching() const { return baseline ? Matching::kByName : Matching::kAsShown; }
  double SecondsIn(Window window) const { return duration.In(window).period; }
  std::vector<size_t> EventsBeside(size_t event, const Query& query) const;
  RowList List(size_t event, const RowRules& rules, const Query& query, size_t heaviest = 0);
  void VisitTrees(size_t event, const Query& query, TreeRequest request, std::span<const RowId> rows,
                  const TreeVisitor& visit);
  // So that both sides tell the same functions apart by their parameters.
  void LinkNamesToBaseline();
  // For a baseline, or one run.
  static std::unique_ptr<ProfileStore> StoreOf(const Profile& profile);
  Provenance ProvenanceIn(Window window) const;
  ComparedSide SideOf(size_t event, Window window, const EventCounts& counts, const Weight& whole) const;
  // `levels` are the rules of the rows that will be asked about. The baseline must be locked too.
  Comparison Compare(ComparedSide before, ComparedSide after, std::span<const RowRules> levels,
                     const Query& query);
  // With names, times and descriptions.
  Profile EmptyProfile(Window window) const;

  std::vector<EventDescription> events;  // Only their frequencies change, under `query_mutex`.
  const StoreOptions options;
  std::vector<std::unique_ptr<Hists>> hists;
  // The feeder's own.
  std::vector<bool> is_fed;
  size_t events_fed = 0;
  size_t name_bytes_after_compaction = 0;

  std::mutex query_mutex;
  std::shared_ptr<Names> names = std::make_shared<Names>();  // Only the feeder replaces it.
  uint32_t frames_looked_up = 0;
  NameSearch search;
  Tally duration;               // Its periods are seconds.
  std::vector<Tally> absences;  // For each event, the part of `duration` that came from profiles without it.
  int64_t start_epoch_nanos = 0;
  Provenance provenance;
  std::shared_ptr<const std::vector<Profile>> runs;
  std::vector<std::unique_ptr<ProfileStore>> run_stores;  // Made when a comparison first needs them.
  std::unique_ptr<ProfileStore> baseline;
  std::vector<std::optional<size_t>> baseline_events;  // For each event.
};

}  // namespace ptop
