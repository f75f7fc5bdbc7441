#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "hists/profile_store_state.h"
#include "hists/trees/tree_paths.h"

namespace ptop {
namespace {

// The value by name of the function that is shown with this value.
uint64_t FunctionValueByName(const Names& names, const Query& query, uint64_t as_shown) {
  for (uint32_t index = 0; index < names.frame_count(); ++index) {
    if (FunctionValue(names, FrameId{index}, query) == as_shown)
      return FunctionValue(names, FrameId{index}, query, Matching::kByName);
  }
  return as_shown;
}

// Whether the first rows of its table are those with the largest Children, or without that column, Self.
bool ShowsTheHeaviestRows(const Query& query) {
  const Field weight{.measure = query.MainMeasure()};
  return query.filter.symbol_substring.empty() && (query.order.empty() || query.order.front() == weight);
}

// The stacks that count for the query, with inlining as it asks.
void ExportStacks(const Hists& hists, const Names& names, const Query& query, Profile::Event& event) {
  StackFilter reader(names, StackRulesOf(query, Matching::kAsShown));
  StackStore kept;
  std::array<double, kCutReasons.size()> cuts{};
  event.counts = hists.VisitStacks([&](const StackStore& store) {
    for (const StackStore::Stack& stack : store.stacks()) {
      const Weight& weight = stack.tally.In(query.window);
      if (weight.empty()) continue;
      const FilteredStack filtered = reader.Read(stack.context, store.FramesOf(stack));
      if (!reader.Counts(filtered, query.children)) continue;
      kept.Add(stack.context, filtered.frames, weight);
      if (filtered.frames.back() == kTruncatedFrame)
        cuts[IndexOf(names[stack.context].cut)] += weight.samples;
    }
  });
  const uint64_t samples = WholeCount(kept.whole().pending.samples);
  if (query.window == Window::kSinceStart)
    event.counts.filtered += event.counts.samples - std::min(event.counts.samples, samples);
  // What a filter leaves could no longer tell it.
  if (event.counts.cpu_nanos == 0)
    event.counts.cpu_nanos = WholeCount(hists.CpuNanos(query.window).value_or(0));
  event.counts.samples = samples;
  event.counts.period = WholeCount(kept.whole().pending.period);
  // A pruned stack may have lost its mark.
  if (query.window != Window::kSinceStart || query.filter != Filter()) {
    event.counts.truncated = 0;
    event.counts.cuts = {};
    for (size_t reason = 0; reason < cuts.size(); ++reason)
      event.counts.AddCut(static_cast<CutReason>(reason), WholeCount(cuts[reason]));
  }
  std::move(kept).MoveTo(event);
}

void ReplayLog(const Hists& hists, const Names& names, TimeRange range, Profile::Event& event) {
  StackStore kept;
  const EventCounts whole = hists.VisitLog([&](const SampleLog& log) {
    std::vector<Weight> weights(log.stacks().size());
    for (const SampleLog::Run& run : log.runs()) weights[run.stack] += run.WeightIn(range);
    for (size_t index = 0; index < weights.size(); ++index) {
      const SampleLog::Stack& stack = log.stacks()[index];
      if (!weights[index].empty()) kept.Add(stack.context, log.FramesOf(stack), weights[index]);
    }
  });
  std::move(kept).MoveTo(event);
  // Nobody knows when these happened, so any part of the run may be short of them.
  event.counts = {.dropped = whole.dropped, .lost = whole.lost, .throttled = whole.throttled};
  for (const Profile::Stack& stack : event.stacks) {
    event.counts.samples += stack.samples;
    event.counts.period += stack.period;
    if (event.FramesOf(stack).back() == kTruncatedFrame)
      event.counts.AddCut(names[stack.context].cut, stack.samples);
  }
}

}  // namespace

std::vector<size_t> ProfileStore::State::EventsBeside(size_t event, const Query& query) const {
  if (!query.side_by_side || events[event].group < 0) return {event};
  std::vector<size_t> members;
  for (size_t other = 0; other < events.size(); ++other) {
    if (events[other].group == events[event].group) members.push_back(other);
  }
  return members;
}

std::vector<size_t> ProfileStore::TableLeaders(const Query& query) const {
  std::vector<size_t> leaders;
  for (size_t event = 0; event < events().size(); ++event) {
    if (state_->EventsBeside(event, query).front() == event) leaders.push_back(event);
  }
  return leaders;
}

RowList ProfileStore::State::List(size_t event, const RowRules& rules, const Query& query, size_t heaviest) {
  RowList list = hists[event]->List(rules, query, heaviest);
  list.event.index = event;
  list.event.description = events[event];
  list.event.seconds = SecondsIn(query.window) - absences[event].In(query.window).period;
  if (const std::optional<double> nanos = hists[event]->CpuNanos(query.window))
    list.event.cpu_seconds = *nanos / kNanosPerSecond;
  return list;
}

Table ProfileStore::Snapshot(size_t event, const Query& query) {
  const bool needs_debug_info = TableRulesOf(query, Matching::kAsShown).back().NeedsDebugInfo();
  auto lock = state_->Lock(needs_debug_info);
  const std::vector<RowRules> levels = TableRulesOf(query, state_->matching());
  const std::vector<size_t> members = state_->EventsBeside(event, query);
  const bool one_list = levels.size() == 1 && members.size() == 1 && !state_->baseline;
  const size_t heaviest = one_list && ShowsTheHeaviestRows(query) ? query.max_rows : 0;
  TableBuilder builder({.query = query,
                        .names = state_->names,
                        .events = std::vector<TableEvent>(members.size()),
                        .has_baseline = state_->baseline != nullptr,
                        .provenance = state_->ProvenanceIn(query.window),
                        .start_epoch_nanos = state_->start_epoch_nanos});
  for (size_t depth = 0; depth < levels.size(); ++depth) {
    for (size_t i = 0; i < members.size(); ++i)
      builder.Add(depth, i, state_->List(members[i], levels[depth], query, heaviest));
  }
  if (state_->baseline) {
    State& baseline = *state_->baseline->state_;
    const auto baseline_lock = baseline.Lock(needs_debug_info);
    NameCopier copier(*baseline.names, *state_->names);
    Query whole_baseline = query;
    whole_baseline.window = Window::kSinceStart;
    for (size_t depth = 0; depth < levels.size(); ++depth) {
      for (size_t i = 0; i < members.size(); ++i) {
        if (const std::optional<size_t> counterpart = state_->baseline_events[members[i]])
          builder.AddBaseline(depth, i, baseline.List(*counterpart, levels[depth], whole_baseline), copier);
      }
    }
    for (size_t i = 0; i < members.size(); ++i) {
      const auto side_of = [](const State& state, const TableEvent& of, Window window) {
        return state.SideOf(of.index, window, of.counts, {of.samples, of.period});
      };
      ComparedSide before;
      if (state_->baseline_events[members[i]])
        before = side_of(baseline, builder.table().baseline_events[i], Window::kSinceStart);
      builder.AddComparison(state_->Compare(
          std::move(before), side_of(*state_, builder.table().events[i], query.window), levels, query));
    }
  }
  return std::move(builder).Finish(state_->search);
}

void ProfileStore::State::VisitTrees(size_t event, const Query& query, TreeRequest request,
                                     std::span<const RowId> rows, const TreeVisitor& visit) {
  if (request.shape == TreeRequest::Shape::kCallers)
    request.style.direction = CallGraphStyle::Direction::kCalleeFirst;
  if (request.shape == TreeRequest::Shape::kCallees)
    request.style.direction = CallGraphStyle::Direction::kCallerFirst;
  const bool needs_debug_info = request.style.merge != CallGraphStyle::Merge::kFunction ||
                                StackRulesOf(query, Matching::kAsShown).NeedsDebugInfo();
  auto lock = Lock(needs_debug_info);
  if (baseline && request.function != 0)
    request.function = FunctionValueByName(*names, query, request.function);
  TreeBuilder builder(names, query, request.style, matching());
  TreePaths paths(query, StackRulesOf(query, matching()), request, rows, builder);
  const auto collect = [&paths](const State& state, size_t of, Window window) {
    Weight whole;
    const EventCounts counts = state.hists[of]->VisitStacks(
        [&](const StackStore& store) { whole = paths.Collect(store, *state.names, window); });
    return state.SideOf(of, window, counts, whole);
  };
  ComparedSide after = collect(*this, event, query.window);
  if (baseline && baseline_events[event]) {
    State& before = *baseline->state_;
    const auto baseline_lock = before.Lock(needs_debug_info);
    builder.StartBaseline(before.names);
    RowRules of_nodes = StackRulesOf(query, matching());
    of_nodes.keys = builder.keys();
    builder.SetComparison(Compare(collect(before, *baseline_events[event], Window::kSinceStart),
                                  std::move(after), std::span(&of_nodes, 1), query));
  }
  const Unit unit = events[event].unit;
  lock.unlock();
  for (size_t index = 0; index < paths.tree_count(); ++index) {
    CallTree tree = builder.Build(paths.Of(index), rows.empty() ? RowId{} : rows[index]);
    tree.unit = unit;
    if (query.amounts) tree.amount_unit = unit;
    visit(index, std::move(tree));
  }
}

CallTree ProfileStore::Tree(size_t event, const Query& query, const TreeRequest& request) {
  const std::span rows(&request.row, request.shape == TreeRequest::Shape::kUnderRow ? 1 : 0);
  CallTree only;
  state_->VisitTrees(event, query, request, rows,
                     [&only](size_t /*index*/, CallTree tree) { only = std::move(tree); });
  return only;
}

std::vector<CallTree> ProfileStore::TreesUnder(size_t event, const Query& query, std::span<const RowId> rows,
                                               const CallGraphStyle& style) {
  std::vector<CallTree> trees(rows.size());
  VisitTreesUnder(event, query, rows, style,
                  [&trees](size_t index, CallTree tree) { trees[index] = std::move(tree); });
  return trees;
}

void ProfileStore::VisitTreesUnder(size_t event, const Query& query, std::span<const RowId> rows,
                                   const CallGraphStyle& style, const TreeVisitor& visit) {
  if (!rows.empty())
    state_->VisitTrees(event, query, {.shape = TreeRequest::Shape::kUnderRow, .style = style}, rows, visit);
}

std::vector<float> ProfileStore::Trend(size_t event, const Query& query, RowId row) {
  const auto lock = state_->Lock();
  std::vector<float> trend;
  // In a hierarchy, the row is in one of the levels.
  for (const RowRules& rules : TableRulesOf(query, state_->matching())) {
    trend = state_->hists[event]->TrendOf(rules, query, row);
    if (std::any_of(trend.begin(), trend.end(), [](float share) { return share > 0; })) break;
  }
  return trend;
}

std::vector<InstructionHits> ProfileStore::Hits(size_t event, Window window, uint64_t function) {
  const auto lock = state_->Lock();
  return state_->hists[event]->Hits(window, function);
}

Profile ProfileStore::Export(const Query& query) {
  const auto lock = state_->Lock(StackRulesOf(query, Matching::kAsShown).NeedsDebugInfo());
  Profile profile = state_->EmptyProfile(query.window);
  for (size_t event = 0; event < profile.events.size(); ++event)
    ExportStacks(*state_->hists[event], *state_->names, query, profile.events[event]);
  profile.provenance.AddFilters(FilterWords(query.filter));
  profile.runs = state_->runs;
  return profile;
}

void ProfileStore::VisitLog(size_t event, const Query& query,
                            const std::function<void(const SampleLog&, const Names&)>& visit) {
  const auto lock = state_->Lock(StackRulesOf(query, Matching::kAsShown).NeedsDebugInfo());
  state_->hists[event]->VisitLog([&](const SampleLog& log) { visit(log, *state_->names); });
}

Profile ProfileStore::Replay(TimeRange range) {
  const auto lock = state_->Lock();
  Profile profile = state_->EmptyProfile(Window::kSinceStart);
  profile.start_epoch_nanos = IsClockTime(range.begin_epoch_nanos) ? range.begin_epoch_nanos : 0;
  profile.duration_nanos = NanosIn(range);
  profile.provenance.span = Provenance::Span::kWindow;
  for (size_t event = 0; event < profile.events.size(); ++event)
    ReplayLog(*state_->hists[event], *state_->names, range, profile.events[event]);
  return profile;
}

}  // namespace ptop
