#include "hists/timeline/log_groups.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "base/text.h"

namespace ptop {
namespace {

// Most runs share their tick with the one before.
void AppendRun(const SampleLog::Run& run, TimeRange range, std::vector<RateCurve::Piece>& pieces) {
  const TimeRange cut{std::max(run.range().begin_epoch_nanos, range.begin_epoch_nanos),
                      std::min(run.range().end_epoch_nanos, range.end_epoch_nanos)};
  if (NanosIn(cut) <= 0) return;
  if (pieces.empty() || pieces.back().range != cut) pieces.push_back({cut});
  pieces.back().weight += run.WeightIn(cut);
}

SortKey KeyOfTrait(SampleTrait::Kind kind) {
  using enum SampleTrait::Kind;
  return {.kind = kind == kComm      ? SortKey::Kind::kComm
                  : kind == kProcess ? SortKey::Kind::kPid
                                     : SortKey::Kind::kTid};
}

}  // namespace

RateCurve CurveOfRuns(const SampleLog& log, TimeRange range,
                      absl::FunctionRef<bool(const SampleLog::Run&)> keeps) {
  std::vector<RateCurve::Piece> pieces;
  for (const SampleLog::Run& run : log.runs()) {
    if (keeps(run)) AppendRun(run, range, pieces);
  }
  return RateCurve(pieces);
}

LogGroups::LogGroups(const SampleLog& log, const Names& names, const Query& query, TimeRange range)
    : log_(log),
      names_(names),
      query_(query),
      range_(range),
      filter_(names, StackRulesOf(query, Matching::kAsShown)),
      is_in_range_(log.stacks().size()) {
  for (const SampleLog::Run& run : log.runs()) {
    if (OverlapNanos(run.range(), range) > 0) is_in_range_[run.stack] = true;
  }
}

void LogGroups::ForEachStack(absl::FunctionRef<void(uint32_t, const FilteredStack&)> visit) {
  for (uint32_t index = 0; index < is_in_range_.size(); ++index) {
    if (!is_in_range_[index]) continue;
    const SampleLog::Stack& stack = log_.stacks()[index];
    const FilteredStack filtered = filter_.Read(stack.context, log_.FramesOf(stack));
    if (filtered.verdict == FilteredStack::Verdict::kKept) visit(index, filtered);
  }
}

uint64_t LogGroups::ValueOf(FrameId frame) {
  if (IndexOf(frame) >= function_values_.size()) function_values_.resize(names_.frame_count());
  uint64_t& value = function_values_[IndexOf(frame)];
  if (value == 0) value = FunctionValue(names_, frame, query_);
  return value;
}

uint64_t LogGroups::ValueOf(SampleTrait::Kind kind, const FilteredStack& stack) {
  if (kind == SampleTrait::Kind::kSelf) return ValueOf(stack.subject.frame);
  if (kind != SampleTrait::Kind::kStack)
    return KeyValue(names_, KeyOfTrait(kind), stack.subject, Likeness(query_));
  uint64_t value = 0;
  for (const FrameId frame : stack.frames) value = Mix(value, ValueOf(frame));
  return value;
}

bool LogGroups::HasPrunedStacks() const {
  bool any = false;
  for (uint32_t index = 0; index < is_in_range_.size(); ++index)
    any |= is_in_range_[index] && log_.stacks()[index].pruned;
  return any;
}

RateCurve LogGroups::CurveOfAll() {
  std::vector<bool> is_kept(is_in_range_.size());
  ForEachStack([&](uint32_t index, const FilteredStack& /*stack*/) { is_kept[index] = true; });
  return CurveOfRuns(log_, range_, [&](const SampleLog::Run& run) -> bool { return is_kept[run.stack]; });
}

RateCurve LogGroups::CurveOf(SampleTrait trait) {
  std::vector<bool> has_it(is_in_range_.size());
  ForEachStack([&](uint32_t index, const FilteredStack& stack) {
    has_it[index] = trait.kind == SampleTrait::Kind::kOnStack
                        ? std::any_of(stack.frames.begin(), stack.frames.end(),
                                      [&](FrameId frame) { return ValueOf(frame) == trait.value; })
                        : ValueOf(trait.kind, stack) == trait.value;
  });
  return CurveOfRuns(log_, range_, [&](const SampleLog::Run& run) -> bool { return has_it[run.stack]; });
}

std::vector<LogGroups::Group> LogGroups::GroupsBy(SampleTrait::Kind kind) {
  constexpr uint32_t kNoGroup = UINT32_MAX;
  std::vector<Group> groups;
  std::vector<uint32_t> group_of(is_in_range_.size(), kNoGroup);
  absl::flat_hash_map<uint64_t, uint32_t> places;
  ForEachStack([&](uint32_t index, const FilteredStack& stack) {
    const auto [place, is_new] = places.try_emplace(ValueOf(kind, stack), groups.size());
    if (is_new) {
      const bool is_pruned = kind == SampleTrait::Kind::kStack  ? log_.stacks()[index].pruned
                             : kind == SampleTrait::Kind::kSelf ? stack.subject.frame == kPrunedFrame
                                                                : names_[stack.subject.context].comm ==
                                                                      names_.FunctionOf(kPrunedFrame).symbol;
      groups.push_back({{kind, place->first}, stack.subject, is_pruned});
    }
    group_of[index] = place->second;
  });
  for (uint32_t index = 0; index < log_.runs().size(); ++index) {
    const SampleLog::Run& run = log_.runs()[index];
    if (group_of[run.stack] == kNoGroup || OverlapNanos(run.range(), range_) == 0) continue;
    Group& group = groups[group_of[run.stack]];
    group.weight += run.WeightIn(range_);
    group.runs.push_back(index);
  }
  std::stable_sort(groups.begin(), groups.end(),
                   [](const Group& a, const Group& b) { return a.weight.period > b.weight.period; });
  return groups;
}

RateCurve LogGroups::CurveOf(std::span<const Group> groups) const {
  std::vector<uint32_t> runs;
  for (const Group& group : groups) runs.insert(runs.end(), group.runs.begin(), group.runs.end());
  if (groups.size() > 1) std::sort(runs.begin(), runs.end());
  std::vector<RateCurve::Piece> pieces;
  for (const uint32_t run : runs) AppendRun(log_.runs()[run], range_, pieces);
  return RateCurve(pieces);
}

std::string LogGroups::NameOf(const Group& group) const {
  const SampleTrait::Kind kind = group.trait.kind;
  if (kind == SampleTrait::Kind::kSelf || kind == SampleTrait::Kind::kStack)
    return FunctionName(names_, names_[group.subject.frame].function, query_.name_style);
  return std::string(Trim(KeyText(names_, KeyOfTrait(kind), group.subject, query_)));
}

}  // namespace ptop
