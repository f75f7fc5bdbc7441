#include "hists/tables/row_set.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "base/prefetch.h"
#include "hists/tables/read_ahead.h"

namespace ptop {
namespace {

// A decayed row fades from the table when it is worth less than this many samples.
constexpr double kFaintestRow = 1.0 / 64;
constexpr size_t kFewestRows = 16;
constexpr size_t kRowsWorthReserving = 2048;
constexpr size_t kMaxRowReserve = size_t{32} << 20;

std::optional<size_t> PartOfSelf(Level level) {
  constexpr std::array kParts{Level::kKernel, Level::kUser, Level::kGuestKernel, Level::kGuestUser};
  const size_t part = std::find(kParts.begin(), kParts.end(), level) - kParts.begin();
  return part < kParts.size() ? std::optional(part) : std::nullopt;
}

}  // namespace

RowSet::RowSet(Names& names, RowRules rules, size_t max_bytes)
    : names_(names),
      reader_(names, std::move(rules)),
      finder_(names, reader_, reader_.rules().keys),
      max_bytes_(max_bytes) {}

size_t RowSet::BytesPerRow() const {
  return sizeof(Counter) + kIndexEntryBytes + (rules().levels ? sizeof(LevelTallies) : 0) +
         (rules().waits ? sizeof(Waits) : 0);
}

uint32_t RowSet::NumberOf(RowId id, const Subject& subject) {
  const auto [place, added] = index_.try_emplace(static_cast<uint64_t>(id), counters_.size());
  if (added) {
    // Growing by doubling would copy the rows, and hold them twice.
    if (counters_.size() == kRowsWorthReserving)
      counters_.reserve(std::min(max_bytes_, kMaxRowReserve) / BytesPerRow() + kRowsWorthReserving);
    counters_.push_back(
        {.context = subject.context, .id = id, .frame = subject.frame, .parent = subject.parent});
    if (rules().levels) levels_.emplace_back();
    if (rules().waits) waits_.emplace_back();
  }
  return place->second;
}

template <typename Amount>
void RowSet::Count(ContextId context, std::span<const FrameId> frames, const Amount& amount) {
  const FilteredStack filtered = reader_.Read(context, frames);
  if (filtered.verdict == FilteredStack::Verdict::kDiscarded) return;
  totals_.all += amount;
  if (filtered.verdict == FilteredStack::Verdict::kGuest) totals_.guest += amount;
  if (filtered.verdict != FilteredStack::Verdict::kKept) return;

  if (++stamp_ == 0) {
    for (Counter& counter : counters_) counter.stamp = 0;
    stamp_ = 1;
  }
  const auto number = [this](RowId id, const Subject& subject) { return NumberOf(id, subject); };
  const uint32_t stamp = stamp_;
  const Amount added = amount;
  const bool counts_waits = rules().waits;
  bool counted = false;
  bool pruned = false;
  uint16_t callers = 0;
  FrameId caller = kUnknownFrame;
  finder_.Start(filtered.subject);
  // With no branch that depends on them, these cache misses overlap.
  for (const FrameId frame : filtered.frames) {
    PrefetchLine(counters_.data() + std::min<size_t>(finder_.LastRowOf(frame), counters_.size()));
  }
  for (auto frame = filtered.frames.rbegin(); frame != filtered.frames.rend(); ++frame, ++callers) {
    pruned |= *frame == kPrunedFrame;
    const uint32_t row = finder_.Find(*frame, number);
    if (row == RowFinder::kNoRow || counters_[row].stamp == stamp) continue;
    Counter& counter = counters_[row];
    counter.stamp = stamp;
    counter.callers = callers;
    counter.caller = std::exchange(caller, *frame);
    counter.context = filtered.subject.context;
    counter.children += added;
    if (counts_waits) waits_[row].children.Add(names_[context].wait, amount);
    counted = true;
  }
  if (counted) totals_.children += amount;
  if (pruned) totals_.pruned += amount;

  if (const uint32_t row = finder_.Find(filtered.subject.frame, number); row != RowFinder::kNoRow) {
    counters_[row].self += amount;
    totals_.self += amount;
    if (counts_waits) waits_[row].self.Add(names_[context].wait, amount);
    if (const auto part = rules().levels ? PartOfSelf(names_[context].level) : std::nullopt)
      levels_[row][*part] += amount;
  }
  if (counters_.size() > kFewestRows && counters_.size() * BytesPerRow() > max_bytes_) Prune();
}

void RowSet::Add(ContextId context, std::span<const FrameId> frames, const Weight& weight) {
  if (reader_.IsReady(context, frames)) {
    Count(context, frames, weight);
  } else if (waiting_.bytes() < max_bytes_ / 2) {
    waiting_.Add(context, frames, weight);
  } else {
    misses_callers_ = true;  // Those that were inlined at the new addresses.
    Count(context, frames, weight);
  }
}

void RowSet::CountWaiting() {
  const StackStore waited = std::exchange(waiting_, {});
  for (const StackStore::Stack& stack : waited.stacks())
    Add(stack.context, waited.FramesOf(stack), stack.tally.pending);
}

void RowSet::Replay(const StackStore& store) {
  // Growing by doubling would copy them all, more than once. What stays unused costs no memory.
  const size_t likely_rows = std::min(names_.frame_count(), max_bytes_ / BytesPerRow());
  counters_.reserve(likely_rows);
  for (const StackStore::Stack& stack : store.stacks()) {
    if (counters_.size() >= kRowsWorthReserving && index_.capacity() < likely_rows)
      index_.reserve(likely_rows);
    ReadAhead(store, stack, names_);
    Tally ended = stack.tally;
    const Weight pending = std::exchange(ended.pending, {});
    if (!ended.total.empty()) Count(stack.context, store.FramesOf(stack), ended);
    if (!pending.empty()) Add(stack.context, store.FramesOf(stack), pending);
  }
  for (Counter& counter : counters_) counter.shown_callers = counter.callers;
}

void RowSet::EndInterval(double seconds, double decay) {
  std::vector<Trend::Part> parts;
  for (Counter& counter : counters_) {
    if (counter.children.pending.period > 0) {
      parts.push_back({counter.id, static_cast<float>(counter.self.pending.period),
                       static_cast<float>(counter.children.pending.period)});
    }
    counter.children.EndInterval(decay);
    counter.self.EndInterval(decay);
    counter.shown_callers = counter.callers;
  }
  for (LevelTallies& tallies : levels_) {
    for (Tally& tally : tallies) tally.EndInterval(decay);
  }
  for (Waits& waits : waits_) {
    waits.self.EndInterval(decay);
    waits.children.EndInterval(decay);
  }
  for (Tally* const tally : {&totals_.all, &totals_.self, &totals_.children, &totals_.guest, &totals_.pruned})
    tally->EndInterval(decay);
  trend_.Add(seconds, {totals_.all.last.period, totals_.self.last.period, totals_.children.last.period},
             std::move(parts));
}

RowFigures RowSet::FiguresOf(uint32_t row, const Query& query) const {
  const Window window = query.window;
  const Weight& self = counters_[row].self.In(window);
  const Weight& children = counters_[row].children.In(window);
  // Rows that were merged may have shared stacks.
  const Weight& most = totals_.children.In(window);
  RowFigures figures{self.samples, self.period, std::min(children.samples, most.samples),
                     std::min(children.period, most.period)};
  if (rules().levels) {
    size_t part = 0;
    for (double* const figure : {&figures.system, &figures.user, &figures.guest_system, &figures.guest_user})
      *figure = levels_[row][part++].In(window).period;
  }
  if (rules().waits) {
    const WaitTally& waits = query.children ? waits_[row].children : waits_[row].self;
    figures.waits = waits.count(window);
    figures.longest = waits.longest_nanos(window);
  }
  return figures;
}

std::vector<uint32_t> RowSet::ShownRows(const Query& query, size_t heaviest) const {
  const double most = (query.children ? totals_.children : totals_.self).In(query.window).period;
  std::vector<uint32_t> rows;
  std::vector<double> periods;
  for (uint32_t row = 0; row < counters_.size(); ++row) {
    const Weight& shown = (query.children ? counters_[row].children : counters_[row].self).In(query.window);
    if (query.window == Window::kDecayed ? shown.samples < kFaintestRow : shown.empty()) continue;
    rows.push_back(row);
    if (heaviest != 0) periods.push_back(std::min(shown.period, most));
  }
  if (periods.size() <= heaviest) return rows;
  std::vector<double> ranked = periods;
  std::nth_element(ranked.begin(), ranked.begin() + heaviest, ranked.end(), std::greater());
  // Periods that differ only by rounding may have the same share.
  const double least = ranked[heaviest] * (1 - 1e-12);
  size_t kept = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (periods[i] >= least) rows[kept++] = rows[i];
  }
  rows.resize(kept);
  return rows;
}

RowList RowSet::List(const Query& query, size_t heaviest) const {
  const Window window = query.window;
  const std::vector<uint32_t> shown = ShownRows(query, heaviest);
  RowList list;
  list.rows.reserve(shown.size());
  list.figures.reserve(shown.size());
  for (const uint32_t row : shown) {
    const Counter& counter = counters_[row];
    list.rows.push_back({.id = counter.id,
                         .context = counter.context,
                         .frame = counter.frame,
                         .figures = static_cast<uint32_t>(list.figures.size()),
                         .parent = counter.parent,
                         .callers = counter.shown_callers,
                         .caller = counter.caller});
    list.figures.push_back(FiguresOf(row, query));
  }
  const Weight& all = totals_.all.In(window);
  const Weight& whole = query.relative ? (query.children ? totals_.children : totals_.self).In(window) : all;
  list.event.samples = whole.samples;
  list.event.period = whole.period;
  list.event.guest_share = PercentOf(totals_.guest.In(window).period, all.period);
  list.event.pruned_share = std::min(PercentOf(totals_.pruned.In(window).period, all.period), 100.0);
  list.event.children_is_lower_bound = misses_callers_ || list.event.pruned_share > 0;
  return list;
}

std::vector<uint32_t> RowSet::Ranked() const {
  return ByImportance(counters_, totals_.all,
                      [](const Counter& counter) -> const Tally& { return counter.children; });
}

void RowSet::Reassign(Counter& counter, const Subject& subject) {
  counter.context = subject.context;
  counter.frame = subject.frame;
  counter.parent = subject.parent;
  counter.id = RowIdOf(names_, rules().keys, subject, rules().likeness);
}

RowSet::Counter RowSet::PrunedCounter() {
  Counter pruned;
  Reassign(pruned, {PrunedContext(names_, Level::kUser), kPrunedFrame, kPrunedFrame});
  return pruned;
}

void RowSet::MergeIntoPrunedRow(Counter& counter, const Counter& pruned) {
  if (counter.id != pruned.id) {
    totals_.pruned += counter.self;
    counter.children = counter.self;
  }
  counter.context = pruned.context;
  counter.frame = counter.parent = kPrunedFrame;
  counter.id = pruned.id;
  misses_callers_ = true;
}

void RowSet::Regroup() {
  index_.clear();
  index_.reserve(counters_.size());
  finder_.Forget();
  for (uint32_t row = 0; row < counters_.size(); ++row) {
    const auto [place, added] = index_.try_emplace(static_cast<uint64_t>(counters_[row].id), index_.size());
    const uint32_t number = place->second;
    if (added) {
      counters_[number] = counters_[row];
      counters_[number].stamp = 0;
      if (rules().levels) levels_[number] = levels_[row];
      if (rules().waits) waits_[number] = waits_[row];
      continue;
    }
    counters_[number].self += counters_[row].self;
    counters_[number].children += counters_[row].children;
    for (size_t part = 0; rules().levels && part < LevelTallies().size(); ++part)
      levels_[number][part] += levels_[row][part];
    if (!rules().waits) continue;
    waits_[number].self += waits_[row].self;
    waits_[number].children += waits_[row].children;
  }
  counters_.resize(index_.size());
  if (rules().levels) levels_.resize(index_.size());
  if (rules().waits) waits_.resize(index_.size());
}

void RowSet::Prune() {
  const std::vector<uint32_t> ranked = Ranked();
  const Counter pruned = PrunedCounter();
  const size_t kept = std::max(max_bytes_ / BytesPerRow(), kFewestRows) / 2;
  for (size_t rank = kept; rank < ranked.size(); ++rank) MergeIntoPrunedRow(counters_[ranked[rank]], pruned);
  Regroup();
}

std::unique_ptr<RowSet> RowSet::Translated(NameCopier& copier, Names& names) && {
  const std::vector<uint32_t> ranked = Ranked();
  auto moved = std::make_unique<RowSet>(names, rules(), max_bytes_);
  moved->counters_ = std::move(counters_);
  moved->levels_ = std::move(levels_);
  moved->waits_ = std::move(waits_);
  moved->index_ = std::move(index_);
  moved->totals_ = totals_;
  moved->misses_callers_ = misses_callers_;
  moved->trend_ = std::move(trend_);
  const Counter pruned = moved->PrunedCounter();
  for (const uint32_t row : ranked) {
    Counter& counter = moved->counters_[row];
    const RowId old_id = counter.id;
    const size_t refusals = copier.refusals();
    moved->Reassign(counter,
                    {copier.Copy(counter.context), copier.Copy(counter.frame), copier.Copy(counter.parent)});
    // If nothing was refused, a new id means that the function was renamed.
    if (copier.refusals() != refusals && counter.id != old_id) moved->MergeIntoPrunedRow(counter, pruned);
  }
  for (Counter& counter : moved->counters_) {
    const FunctionId calling = names_[counter.caller].function;
    counter.caller = copier.HasCopied(calling) ? copier.Copy(counter.caller) : kUnknownFrame;
  }
  moved->Regroup();
  moved->waiting_ = waiting_.Translated(copier);
  return moved;
}

}  // namespace ptop
