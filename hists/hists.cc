#include "hists/hists.h"

#include <algorithm>
#include <utility>

namespace ptop {
namespace {

constexpr size_t kMaxCachedRows = 24;
constexpr double kUnaskedSeconds = 60;
// Address space that is set aside costs no memory until it is used, and saves copying the store as it grows.
constexpr size_t kStoreWorthReserving = size_t{1} << 20;
constexpr size_t kMaxStoreReserve = size_t{32} << 20;

// Whether rows that were counted under the rules `have` can answer a query that has the rules `wanted`.
bool Serves(const RowRules& have, RowRules wanted, const Query& query, const Names& names) {
  if (!wanted.InliningChangesRows(query.children) || !names.may_have_inlined())
    wanted.inline_frames = have.inline_frames;
  wanted.levels |= have.levels;
  wanted.waits |= have.waits;
  return have == wanted;
}

}  // namespace

Hists::Hists(Unit unit, Names& names, const StoreOptions& options, const HistsLimits& limits)
    : unit_(unit), options_(options), names_(&names), limits_(limits) {
  StartMainRows();
}

void Hists::StartMainRows() {
  cached_rows_.clear();
  if (options_.query.keys.empty() && options_.keep_stacks) return;
  for (RowRules& rules : TableRulesOf(options_.query, Matching::kAsShown))
    cached_rows_.push_back({.rows = std::make_unique<RowSet>(*names_, std::move(rules), 0), .is_main = true});
  SetLimits(limits_);
}

void Hists::SetLimits(const HistsLimits& limits) {
  limits_ = limits;
  size_t bytes = 0;
  for (const CachedRows& cached : cached_rows_) {
    cached.rows->set_max_bytes(limits.rows);
    bytes += cached.rows->bytes();
  }
  row_bytes_ = bytes;
}

// A period of time is the time that led up to its sample.
TimeRange Hists::TimeOf(const Sample& sample) const {
  if (sample.time <= 0) return {};
  const uint64_t nanos = IsTime(unit_) ? std::min<uint64_t>(sample.period, sample.time) : 0;
  return {sample.time - static_cast<int64_t>(nanos), sample.time};
}

void Hists::add_entry_cb(const Entry& entry, TimeRange time) {
  if (entry.context != (*names_)[last_context_]) last_context_ = names_->Intern(entry.context);
  if (entry.context.pid != 0) busy_ += entry.weight;
  // The store's index comes into the cache while the rows are counted.
  const uint64_t identity = options_.keep_stacks ? store_.Expect(last_context_, entry.frames) : 0;
  for (const CachedRows& cached : cached_rows_) cached.rows->Add(last_context_, entry.frames, entry.weight);
  if (options_.count_instructions && entry.instruction.value != 0)
    instructions_.Add((*names_)[entry.frames.front()].function, entry.instruction, entry.weight,
                      limits_.instructions);
  if (!options_.keep_stacks) return;
  const uint32_t place = store_.Add(identity, last_context_, entry.frames, entry.weight);
  if (limits_.log != 0) log_.Add(place, entry.weight, time, limits_.log);
  if (store_.bytes() > limits_.stacks) PruneStore(limits_.stacks / 2);
  if (store_.bytes() > kStoreWorthReserving)
    store_.Reserve(std::min(options_.memory_cap / 2, kMaxStoreReserve));
}

void Hists::Add(uint32_t event, std::span<const Sample> batch, const HistsLimits& limits) {
  const std::lock_guard lock(mutex_);
  SetLimits(limits);
  for (const Sample& sample : batch) {
    if (sample.event != event) continue;
    ForEachEntry(options_.mode, sample, [&](const Entry& entry) {
      add_entry_cb(entry, TimeOf(sample));
      pending_counts_.samples += sample.count;
      pending_counts_.period += WholeCount(entry.weight.period);
      if (entry.frames.back() == kTruncatedFrame) pending_counts_.AddCut(entry.context.cut, sample.count);
    });
  }
}

void Hists::Add(const Profile::Event& event, NameCopier& copier, const ProfileTime& time,
                const HistsLimits& limits) {
  const std::lock_guard lock(mutex_);
  SetLimits(limits);
  pending_counts_ += event.counts;
  const double busy_before = busy_.pending.period;
  std::vector<FrameId> frames;
  for (const Profile::Stack& stack : event.stacks) {
    copier.Copy(event.FramesOf(stack), frames);
    last_context_ = copier.Copy(stack.context);
    Context context = (*names_)[last_context_];
    if (time.slice) context.time_slice = time.slice;
    add_entry_cb({context, {frames}, (*names_)[frames.front()].address, WeightOf(stack)}, time.range);
  }
  // One window may hold profiles that were measured and older ones that were not.
  const bool only_sampled = event.counts.cpu_nanos == 0 && event.description.unit == Unit::kCpuNanoseconds;
  cpu_time_.pending.period +=
      only_sampled ? busy_.pending.period - busy_before : static_cast<double>(event.counts.cpu_nanos);
}

void Hists::AddCounts(const EventCounts& counts) {
  const std::lock_guard lock(mutex_);
  counts_ += counts;
  cpu_time_.pending.period += static_cast<double>(counts.cpu_nanos);
}

size_t Hists::WaitingBytes() const {
  const std::lock_guard lock(mutex_);
  size_t bytes = 0;
  for (const CachedRows& cached : cached_rows_) bytes = std::max(bytes, cached.rows->waiting_bytes());
  return bytes;
}

void Hists::CountWaiting() {
  const std::lock_guard lock(mutex_);
  for (const CachedRows& cached : cached_rows_) cached.rows->CountWaiting();
}

void Hists::EndInterval(double seconds, double decay) {
  const std::lock_guard lock(mutex_);
  for (CachedRows& cached : cached_rows_) {
    cached.rows->CountWaiting();
    cached.rows->EndInterval(seconds, decay);
  }
  // Measured before this interval, which may have been a long one.
  std::erase_if(cached_rows_, [](const CachedRows& cached) {
    return !cached.is_main && cached.seconds_unasked > kUnaskedSeconds;
  });
  for (CachedRows& cached : cached_rows_) cached.seconds_unasked += std::min(seconds, kUnaskedSeconds);
  store_.EndInterval(decay);
  instructions_.EndInterval(decay);
  cpu_time_.EndInterval(decay);
  busy_.EndInterval(decay);
  counts_ += std::exchange(pending_counts_, {});
}

void Hists::DropUnaskedRows() {
  std::stable_sort(cached_rows_.begin(), cached_rows_.end(), [](const CachedRows& a, const CachedRows& b) {
    return std::pair(a.is_main, a.last_asked) > std::pair(b.is_main, b.last_asked);
  });
  size_t bytes = 0;
  size_t kept = 0;
  for (; kept < cached_rows_.size(); ++kept) {
    if (cached_rows_[kept].is_main) continue;
    bytes += cached_rows_[kept].rows->bytes();
    if (bytes > limits_.rows / 2 || kept >= kMaxCachedRows) break;
  }
  cached_rows_.erase(cached_rows_.begin() + kept, cached_rows_.end());
}

RowSet& Hists::RowsFor(const RowRules& rules, const Query& query) {
  auto cached = std::find_if(cached_rows_.begin(), cached_rows_.end(), [&](const CachedRows& known) {
    return Serves(known.rows->rules(), rules, query, *names_);
  });
  if (cached == cached_rows_.end()) {
    DropUnaskedRows();
    cached = cached_rows_.insert(cached_rows_.end(),
                                 {.rows = std::make_unique<RowSet>(*names_, rules, limits_.rows)});
    cached->rows->Replay(store_);
  }
  cached->last_asked = ++questions_;
  cached->seconds_unasked = 0;
  return *cached->rows;
}

RowList Hists::List(const RowRules& rules, const Query& query, size_t heaviest) {
  const std::lock_guard lock(mutex_);
  RowList list = RowsFor(rules, query).List(query, heaviest);
  list.event.counts = counts_;
  const double in_store =
      PercentOf(store_.pruned().In(query.window).period, store_.whole().In(query.window).period);
  list.event.pruned_share = std::max(list.event.pruned_share, in_store);
  return list;
}

std::vector<float> Hists::TrendOf(const RowRules& rules, const Query& query, RowId row) {
  const std::lock_guard lock(mutex_);
  return RowsFor(rules, query).trend().Of(row, query);
}

std::vector<InstructionHits> Hists::Hits(Window window, uint64_t function) const {
  const std::lock_guard lock(mutex_);
  return instructions_.Of(*names_, function, window);
}

std::optional<double> Hists::CpuNanos(Window window) const {
  const std::lock_guard lock(mutex_);
  if (cpu_time_.total.period > 0) return cpu_time_.In(window).period;
  return unit_ == Unit::kCpuNanoseconds ? std::optional(busy_.In(window).period) : std::nullopt;
}

EventCounts Hists::VisitStacks(const std::function<void(const StackStore&)>& visit) const {
  const std::lock_guard lock(mutex_);
  visit(store_);
  return counts_;
}

EventCounts Hists::VisitLog(const std::function<void(const SampleLog&)>& visit) const {
  const std::lock_guard lock(mutex_);
  visit(log_);
  return counts_;
}

void Hists::Drain(Profile::Event& event) {
  std::unique_lock lock(mutex_);
  StackStore drained = std::exchange(store_, {});
  event.counts = std::exchange(counts_, {});
  event.counts += std::exchange(pending_counts_, {});
  instructions_ = {};
  log_ = SampleLog(store_);
  cpu_time_ = busy_ = {};
  StartMainRows();
  lock.unlock();
  std::move(drained).MoveTo(event);
}

void Hists::ReplaceStore(const std::function<StackStore(StackPlaces*)>& make) {
  StackPlaces places;
  store_ = make(log_.runs().empty() ? nullptr : &places);
  log_.Follow(places);
}

void Hists::PruneStore(size_t max_bytes) {
  ReplaceStore([&](StackPlaces* places) { return Pruned(store_, *names_, max_bytes, places); });
}

void Hists::PruneStacks(size_t max_bytes) {
  const std::lock_guard lock(mutex_);
  if (store_.bytes() > max_bytes) PruneStore(max_bytes);
}

void Hists::TranslateRows(NameCopier& copier, Names& names) {
  const std::lock_guard lock(mutex_);
  for (CachedRows& cached : cached_rows_) cached.rows = std::move(*cached.rows).Translated(copier, names);
  names_ = &names;
  last_context_ = {};
}

void Hists::TranslateStacks(NameCopier& copier) {
  const std::lock_guard lock(mutex_);
  ReplaceStore([&](StackPlaces* places) { return store_.Translated(copier, places); });
  instructions_.Translate(copier);
  if (!copier.named_generated_code() || !options_.keep_stacks) return;
  StartMainRows();
  for (const CachedRows& cached : cached_rows_) cached.rows->Replay(store_);
}

}  // namespace ptop
