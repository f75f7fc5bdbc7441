#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "hists/entry_iterators.h"
#include "hists/profile_store.h"
#include "hists/stacks/instruction_counts.h"
#include "hists/stacks/sample_log.h"
#include "hists/stacks/stack_store.h"
#include "hists/tables/row_set.h"

namespace ptop {

// How one event's share of the memory cap is spent.
struct HistsLimits {
  size_t stacks = 0;
  size_t rows = 0;  // For each table; half as much for all that are no longer being looked at.
  size_t instructions = 0;
  size_t log = 0;
};

// All that is counted for one event. Any thread; each call takes its one mutex.
class Hists {
 public:
  Hists(Unit unit, Names& names, const StoreOptions& options, const HistsLimits& limits);

  // Takes the samples of `event` from the batch.
  void Add(uint32_t event, std::span<const Sample> batch, const HistsLimits& limits);
  void Add(const Profile::Event& event, NameCopier& copier, const ProfileTime& time,
           const HistsLimits& limits);
  void AddCounts(const EventCounts& counts);
  // What the rows took at the last Add. It takes no lock.
  size_t row_bytes() const { return row_bytes_; }
  // The most that any query holds in stacks that wait for debug info.
  size_t WaitingBytes() const;
  void CountWaiting();
  void EndInterval(double seconds, double decay);

  // Rows under new rules are replayed from the store, and from then on fed too.
  RowList List(const RowRules& rules, const Query& query, size_t heaviest);
  std::vector<float> TrendOf(const RowRules& rules, const Query& query, RowId row);
  std::vector<InstructionHits> Hits(Window window, uint64_t function) const;
  // The CPU time that the target used: as measured, else as sampled if the event's unit is CPU time.
  std::optional<double> CpuNanos(Window window) const;
  // Returns the counts that go with the stacks.
  EventCounts VisitStacks(const std::function<void(const StackStore&)>& visit) const;
  EventCounts VisitLog(const std::function<void(const SampleLog&)>& visit) const;
  // Moves out the stacks and counts, pending ones too, and starts again.
  void Drain(Profile::Event& event);

  void PruneStacks(size_t max_bytes);

  // A move to `names`, the copier's target, in two steps: the rows of all events come before any stacks.
  // Nothing else may be called in between.
  void TranslateRows(NameCopier& copier, Names& names);
  void TranslateStacks(NameCopier& copier);

 private:
  struct CachedRows {
    std::unique_ptr<RowSet> rows;
    bool is_main = false;  // Of StoreOptions::query.
    uint64_t last_asked = 0;
    double seconds_unasked = 0;
  };

  void StartMainRows();
  void SetLimits(const HistsLimits& limits);
  // The one way in for every entry, from a sample or a saved profile: to the rows, the stacks, the
  // instruction counts and the log.
  void add_entry_cb(const Entry& entry, TimeRange time);
  TimeRange TimeOf(const Sample& sample) const;
  RowSet& RowsFor(const RowRules& rules, const Query& query);
  void DropUnaskedRows();
  // With one that is made from it, so that the log follows.
  void ReplaceStore(const std::function<StackStore(StackPlaces*)>& make);
  void PruneStore(size_t max_bytes);

  const Unit unit_;
  const StoreOptions& options_;
  mutable std::mutex mutex_;
  Names* names_;
  HistsLimits limits_;
  std::vector<CachedRows> cached_rows_;
  uint64_t questions_ = 0;
  StackStore store_;
  InstructionCounts instructions_;
  SampleLog log_{store_};
  EventCounts counts_, pending_counts_;
  Tally cpu_time_;  // As the source or its profiles tell it. Its periods are nanoseconds.
  Tally busy_;      // Of all samples but those of the idle task, which a recording keeps.
  ContextId last_context_{};
  std::atomic<size_t> row_bytes_ = 0;
};

}  // namespace ptop
