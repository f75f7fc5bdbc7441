#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "hists/names/name_copier.h"
#include "hists/query/stack_filter.h"
#include "hists/stacks/stack_store.h"
#include "hists/stacks/tally.h"
#include "hists/tables/row_finder.h"
#include "hists/tables/table.h"
#include "hists/tables/trend.h"
#include "hists/tables/wait_tally.h"

namespace ptop {

// One event's rows in one window, copied out of their lock and not yet ranked.
struct RowList {
  std::vector<Row> rows;
  std::vector<RowFigures> figures;
  TableEvent event;
};

// The rows of one event under one set of rules, growing as stacks are added. Its Hists locks it. At
// `max_bytes` the lightest rows merge into one `[pruned]` row.
class RowSet {
 public:
  RowSet(Names& names, RowRules rules, size_t max_bytes);

  const RowRules& rules() const { return reader_.rules(); }
  size_t bytes() const { return counters_.size() * BytesPerRow() + waiting_.bytes() + finder_.bytes(); }
  size_t waiting_bytes() const { return waiting_.bytes(); }
  void set_max_bytes(size_t bytes) { max_bytes_ = bytes; }

  // A stack with addresses that debug info has not been asked about waits for CountWaiting.
  void Add(ContextId context, std::span<const FrameId> frames, const Weight& weight);
  void CountWaiting();
  void Replay(const StackStore& store);
  void EndInterval(double seconds, double decay);

  // Unless `heaviest` is zero, it may leave out rows that are lighter than that many others.
  RowList List(const Query& query, size_t heaviest) const;
  const Trend& trend() const { return trend_; }
  // The same rows in the copier's target, which is `names`. The heaviest get its budget.
  std::unique_ptr<RowSet> Translated(NameCopier& copier, Names& names) &&;

 private:
  // What each frame touches comes first, to share a cache line.
  struct Counter {
    uint32_t stamp = 0;          // Of the last stack that counted for it, so that recursion counts once.
    uint16_t callers = 0;        // How many frames stood above it in the last stack. It only breaks ties.
    uint16_t shown_callers = 0;  // As of the end of the last interval.
    ContextId context{};         // Of the last stack, so that a row shows its process's latest name.
    FrameId caller{};            // In the last stack.
    Tally children;
    Tally self;
    RowId id{};
    FrameId frame{};
    FrameId parent{};
  };
  static_assert(sizeof(Counter) % 32 == 0, "or the first part would lie across cache lines");
  // In the order of RowFigures.
  using LevelTallies = std::array<Tally, 4>;
  struct Waits {
    WaitTally self, children;
  };
  struct Totals {
    Tally all;       // What absolute shares are taken of.
    Tally self;      // Of all rows.
    Tally children;  // Of the stacks that count for any row.
    Tally guest;
    Tally pruned;  // In rows that were merged away, or in stacks with a pruned frame.
  };

  size_t BytesPerRow() const;
  template <typename Amount>
  void Count(ContextId context, std::span<const FrameId> frames, const Amount& amount);
  uint32_t NumberOf(RowId id, const Subject& subject);
  // Gives a row to another subject, or to the pruned row. Regroup must follow.
  void Reassign(Counter& counter, const Subject& subject);
  void MergeIntoPrunedRow(Counter& counter, const Counter& pruned);
  Counter PrunedCounter();
  // Merges rows that have the same id, in place.
  void Regroup();
  std::vector<uint32_t> Ranked() const;
  void Prune();
  std::vector<uint32_t> ShownRows(const Query& query, size_t heaviest) const;
  RowFigures FiguresOf(uint32_t row, const Query& query) const;

  Names& names_;
  StackFilter reader_;
  RowFinder finder_;
  size_t max_bytes_;
  LargeVector<Counter> counters_;
  LargeVector<LevelTallies> levels_;  // Beside the counters, if the rules ask for them.
  LargeVector<Waits> waits_;          // Likewise.
  IdentityIndex index_;
  uint32_t stamp_ = 0;
  Totals totals_;
  bool misses_callers_ = false;
  StackStore waiting_;
  Trend trend_;
};

}  // namespace ptop
