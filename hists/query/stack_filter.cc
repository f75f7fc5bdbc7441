#include "hists/query/stack_filter.h"

#include <algorithm>
#include <utility>

#include "base/search.h"
#include "hists/names/idle_threads.h"
#include "hists/query/blocking_call.h"

namespace ptop {
namespace {

constexpr FrameId kNoStandIn{UINT32_MAX};

template <typename Item, typename Value>
bool IsListed(const std::vector<Item>& list, const Value& value) {
  return std::find(list.begin(), list.end(), value) != list.end();
}

template <typename Item, typename Value>
bool Allows(const std::vector<Item>& keep_list, const Value& value) {
  return keep_list.empty() || IsListed(keep_list, value);
}

bool AllowsModule(const std::vector<std::string>& dsos, const Module& module) {
  if (dsos.empty()) return true;
  const std::vector<std::string_view> names = NamesInFilters(module);
  return std::any_of(names.begin(), names.end(), [&](std::string_view name) { return IsListed(dsos, name); });
}

bool HidesLevel(const Filter& filter, Level level) {
  return (filter.hide_kernel && level == Level::kKernel) || (filter.hide_user && level == Level::kUser);
}

}  // namespace

std::vector<std::string_view> NamesInFilters(const Module& module) {
  if (module.kind == Module::Kind::kKernel)
    return {module.name, module.path, "[kernel]", "[kernel.kallsyms]"};
  return {module.name, module.path};
}

StackFilter::StackFilter(const Names& names, RowRules rules)
    : names_(names),
      rules_(std::move(rules)),
      parent_(rules_.parent_pattern),
      ignore_callees_(rules_.ignore_callees_pattern),
      filters_frames_(!rules_.filter.dsos.empty() || !rules_.filter.symbols.empty() ||
                      !rules_.filter.symbol_substring.empty() || rules_.filter.hide_unresolved ||
                      rules_.filter.hide_user || rules_.filter.hide_kernel),
      has_line_key_(rules_.HasLineKey()),
      symbols_(rules_.filter.symbols.begin(), rules_.filter.symbols.end()) {}

bool StackFilter::IsReady(ContextId context, std::span<const FrameId> frames) {
  if (!(rules_.inline_frames || has_line_key_) || !names_.may_have_inlined()) return true;
  is_ready_.resize(names_.frame_count());
  for (const FrameId frame : frames) {
    if (is_ready_[IndexOf(frame)] != 0) continue;
    if (names_.AwaitsDebugInfo(frame)) return false;
    is_ready_[IndexOf(frame)] = 1;
  }
  return !names_.AwaitsDebugInfo(names_[context].branch_source);
}

std::span<const FrameId> StackFilter::WithInlining(std::span<const FrameId> frames) {
  if (!names_.may_have_inlined()) return frames;
  stand_ins_.resize(names_.frame_count(), kNoStandIn);
  inlined_.clear();
  for (const FrameId frame : frames) {
    FrameId& stand_in = stand_ins_[IndexOf(frame)];
    if (stand_in != kNoStandIn) {
      inlined_.push_back(stand_in);
    } else if (!rules_.inline_frames) {
      if (!names_.FunctionOf(frame).inlined) inlined_.push_back(stand_in = frame);
    } else {
      std::span<const FrameId> sources = names_.InlineFrames(frame);
      if (sources.empty()) sources = std::span(&frame, 1);
      inlined_.insert(inlined_.end(), sources.begin(), sources.end());
      if (sources.size() == 1 && !names_.AwaitsDebugInfo(frame)) stand_in = sources.front();
    }
  }
  return inlined_.empty() ? frames : inlined_;
}

FilteredStack StackFilter::Read(ContextId context, std::span<const FrameId> frames) {
  FilteredStack filtered{.frames = WithInlining(frames)};
  if (!rules_.ignore_callees_pattern.empty()) {
    const auto outermost =
        std::find_if(filtered.frames.rbegin(), filtered.frames.rend(),
                     [this](FrameId frame) { return (TraitsOf(frame) & kHidesCallees) != 0; });
    if (outermost != filtered.frames.rend())
      filtered.frames = filtered.frames.last(outermost - filtered.frames.rbegin() + 1);
  }
  if (rules_.inline_frames && !has_line_key_) {
    while (filtered.self + 1 < filtered.frames.size() &&
           names_.FunctionOf(filtered.frames[filtered.self]).inlined)
      ++filtered.self;
  }
  if (const ThreadState state = names_[context].wait.state; state != ThreadState::kNone)
    ReadElapsed(state, filtered);
  filtered.subject = {context, filtered.frames[filtered.self]};
  if (!rules_.parent_pattern.empty()) {
    const auto parent = std::find_if(filtered.frames.begin(), filtered.frames.end(),
                                     [this](FrameId frame) { return (TraitsOf(frame) & kIsParent) != 0; });
    if (parent != filtered.frames.end()) filtered.subject.parent = *parent;
  }
  filtered.verdict = Judge(filtered.subject);
  if (std::ranges::binary_search(rules_.filter.idle_tids, names_[context].tid))
    return {filtered.verdict, {&kIdleThreadsFrame, 1}, 0, {kIdleThreadsContext, kIdleThreadsFrame}};
  return filtered;
}

// All of a thread's time must stay, so hiding the kernel hides only frames.
void StackFilter::ReadElapsed(ThreadState state, FilteredStack& filtered) const {
  const size_t user = FirstUserFrame(names_, filtered.frames);
  if (rules_.filter.hide_kernel && user != 0 && user < filtered.frames.size()) {
    filtered.frames = filtered.frames.subspan(user);
    filtered.self = 0;
  }
  if (state == ThreadState::kBlocked && !rules_.filter.hide_user)
    filtered.self = std::max(filtered.self, BlockingFrame(names_, filtered.frames));
}

bool StackFilter::Counts(const FilteredStack& filtered, bool children) {
  if (filtered.verdict != FilteredStack::Verdict::kKept) return false;
  if (!children) return Shows(filtered.subject.frame);
  return std::any_of(filtered.frames.begin(), filtered.frames.end(),
                     [this](FrameId frame) { return Shows(frame); });
}

FilteredStack::Verdict StackFilter::Judge(const Subject& subject) {
  const Filter& filter = rules_.filter;
  const Context& context = names_[subject.context];
  if ((context.wait.state == ThreadState::kNone && HidesLevel(filter, context.level)) ||
      !Allows(filter.cpus, context.cpu) ||
      (filter.hide_unresolved && !HasName(names_, names_.FunctionOf(subject.frame)))) {
    return FilteredStack::Verdict::kDiscarded;
  }
  if (!rules_.guests && (context.level == Level::kGuestUser || context.level == Level::kGuestKernel))
    return FilteredStack::Verdict::kGuest;
  const auto inside = [&](const Zoom& zoom) {
    Likeness as_shown = rules_.likeness;
    as_shown.matching = Matching::kAsShown;
    return KeyValue(names_, zoom.key, subject, as_shown) == zoom.value;
  };
  const bool kept = Allows(filter.pids, context.pid) && Allows(filter.tids, context.tid) &&
                    Allows(filter.comms, names_[context.comm]) &&
                    !(filter.exclude_other && subject.parent == kUnknownFrame) &&
                    std::all_of(filter.zooms.begin(), filter.zooms.end(), inside);
  return kept ? FilteredStack::Verdict::kKept : FilteredStack::Verdict::kFiltered;
}

uint8_t StackFilter::TraitsOf(FrameId frame) {
  const FunctionId function = names_[frame].function;
  if (IndexOf(function) >= traits_.size()) traits_.resize(IndexOf(function) + 1);
  uint8_t& traits = traits_[IndexOf(function)];
  if (traits == 0) traits = FindTraits(function);
  return traits;
}

uint8_t StackFilter::FindTraits(FunctionId id) const {
  const Filter& filter = rules_.filter;
  const Function& function = names_[id];
  const auto is_listed = [this](const std::string& spelling) { return symbols_.contains(spelling); };
  const bool by_name = !rules_.parent_pattern.empty() || !rules_.ignore_callees_pattern.empty();
  const std::string name = by_name ? BareFunctionName(names_, id) : "";
  const bool named = HasName(names_, function);
  const bool shown = !HidesLevel(filter, function.level) && (named || !filter.hide_unresolved) &&
                     AllowsModule(filter.dsos, names_[function.module]) &&
                     (symbols_.empty() || std::ranges::any_of(SpellingsOf(names_, id), is_listed)) &&
                     (filter.symbol_substring.empty() ||
                      ContainsSmartCase(FunctionName(names_, id), filter.symbol_substring));
  return kKnown | (shown ? 0 : kHidden) |
         (named && !function.inlined && parent_.Matches(name) ? kIsParent : 0) |
         (named && ignore_callees_.Matches(name) ? kHidesCallees : 0);
}

}  // namespace ptop
