#include "hists/stack_reader.h"

#include <algorithm>
#include <utility>
#include "base/search.h"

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
  const auto is_kernel = [](std::string_view name) {
    return name == "[kernel]" || name == "[kernel.kallsyms]";
  };
  return Allows(dsos, module.name) || IsListed(dsos, module.path) ||
         (is_kernel(module.name) && std::any_of(dsos.begin(), dsos.end(), is_kernel));
}

bool HidesLevel(const Filter& filter, Level level) {
  return (filter.hide_kernel && level == Level::kKernel) || (filter.hide_user && level == Level::kUser);
}

}  // namespace

StackReader::StackReader(const Names& names, RowRules rules)
    : names_(names),
      rules_(std::move(rules)),
      parent_(rules_.parent_pattern),
      ignore_callees_(rules_.ignore_callees_pattern),
      filters_frames_(!rules_.filter.dsos.empty() || !rules_.filter.symbols.empty() ||
                      !rules_.filter.symbol_substring.empty() || rules_.filter.hide_unresolved ||
                      rules_.filter.hide_user || rules_.filter.hide_kernel),
      has_line_key_(rules_.HasLineKey()) {}

bool StackReader::IsReady(ContextId context, std::span<const FrameId> frames) {
  if (!(rules_.inline_frames || has_line_key_) || !names_.may_have_inlined()) return true;
  is_ready_.resize(names_.frame_count());
  for (const FrameId frame : frames) {
    if (is_ready_[IndexOf(frame)] != 0) continue;
    if (names_.AwaitsSource(frame)) return false;
    is_ready_[IndexOf(frame)] = 1;
  }
  return !names_.AwaitsSource(names_[context].branch_source);
}

std::span<const FrameId> StackReader::WithInlining(std::span<const FrameId> frames) {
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
      std::span<const FrameId> sources = names_.SourceFrames(frame);
      if (sources.empty()) sources = std::span(&frame, 1);
      inlined_.insert(inlined_.end(), sources.begin(), sources.end());
      if (sources.size() == 1 && !names_.AwaitsSource(frame)) stand_in = sources.front();
    }
  }
  return inlined_.empty() ? frames : inlined_;
}

Reading StackReader::Read(ContextId context, std::span<const FrameId> frames) {
  Reading reading{.frames = WithInlining(frames)};
  if (!rules_.ignore_callees_pattern.empty()) {
    const auto outermost =
        std::find_if(reading.frames.rbegin(), reading.frames.rend(),
                     [this](FrameId frame) { return (TraitsOf(frame) & kHidesCallees) != 0; });
    if (outermost != reading.frames.rend())
      reading.frames = reading.frames.last(outermost - reading.frames.rbegin() + 1);
  }
  if (rules_.inline_frames && !has_line_key_) {
    while (reading.self + 1 < reading.frames.size() &&
           names_.FunctionOf(reading.frames[reading.self]).inlined)
      ++reading.self;
  }
  reading.subject = {context, reading.frames[reading.self]};
  if (!rules_.parent_pattern.empty()) {
    const auto parent = std::find_if(reading.frames.begin(), reading.frames.end(),
                                     [this](FrameId frame) { return (TraitsOf(frame) & kIsParent) != 0; });
    if (parent != reading.frames.end()) reading.subject.parent = *parent;
  }
  reading.verdict = Judge(reading.subject);
  return reading;
}

bool StackReader::Counts(const Reading& reading, bool children) {
  if (reading.verdict != Reading::Verdict::kKept) return false;
  if (!children) return Shows(reading.subject.frame);
  return std::any_of(reading.frames.begin(), reading.frames.end(),
                     [this](FrameId frame) { return Shows(frame); });
}

Reading::Verdict StackReader::Judge(const Subject& subject) {
  const Filter& filter = rules_.filter;
  const Context& context = names_[subject.context];
  if (HidesLevel(filter, context.level) || !Allows(filter.cpus, context.cpu) ||
      (filter.hide_unresolved && !HasName(names_, names_.FunctionOf(subject.frame)))) {
    return Reading::Verdict::kDiscarded;
  }
  if (!rules_.guests && (context.level == Level::kGuestUser || context.level == Level::kGuestKernel))
    return Reading::Verdict::kGuest;
  const auto inside = [&](const Zoom& zoom) { return KeyValue(names_, zoom.key, subject) == zoom.value; };
  const bool kept = Allows(filter.pids, context.pid) && Allows(filter.tids, context.tid) &&
                    Allows(filter.comms, names_[context.comm]) &&
                    !(filter.exclude_other && subject.parent == kUnknownFrame) &&
                    std::all_of(filter.zooms.begin(), filter.zooms.end(), inside);
  return kept ? Reading::Verdict::kKept : Reading::Verdict::kFiltered;
}

uint8_t StackReader::TraitsOf(FrameId frame) {
  const FunctionId function = names_[frame].function;
  if (IndexOf(function) >= traits_.size()) traits_.resize(IndexOf(function) + 1);
  uint8_t& traits = traits_[IndexOf(function)];
  if (traits == 0) traits = FindTraits(function);
  return traits;
}

uint8_t StackReader::FindTraits(FunctionId id) const {
  const Filter& filter = rules_.filter;
  const Function& function = names_[id];
  const bool by_name = !filter.symbols.empty() || !filter.symbol_substring.empty() ||
                       !rules_.parent_pattern.empty() || !rules_.ignore_callees_pattern.empty();
  const std::string name = by_name ? FunctionName(names_, id) : "";
  const bool named = HasName(names_, function);
  const bool shown = !HidesLevel(filter, function.level) && (named || !filter.hide_unresolved) &&
                     AllowsModule(filter.dsos, names_[function.module]) &&
                     (Allows(filter.symbols, name) || IsListed(filter.symbols, names_[function.symbol])) &&
                     HoldsTyped(name, filter.symbol_substring);
  return kKnown | (shown ? 0 : kHidden) |
         (named && !function.inlined && parent_.Matches(name) ? kIsParent : 0) |
         (named && ignore_callees_.Matches(name) ? kHidesCallees : 0);
}

}  // namespace ptop
