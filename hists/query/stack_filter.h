#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/pattern.h"
#include "hists/query/row_rules.h"
#include "hists/query/sort_keys.h"

namespace ptop {

// What Filter::dsos may call a module.
std::vector<std::string_view> NamesInFilters(const Module& module);

// A stored stack as some rules see it.
struct FilteredStack {
  enum class Verdict {
    kKept,
    kFiltered,   // It gets no rows, but is part of the total.
    kGuest,      // Likewise.
    kDiscarded,  // As if it had not been sampled.
  };
  Verdict verdict = Verdict::kKept;
  std::span<const FrameId> frames;  // Leaf first.
  size_t self = 0;  // The frame that Self goes to. Those before it are inlined into it, or inside a wait.
  Subject subject;  // Of that frame.
};

// Applies filters, inlining and patterns to stacks. One thread at a time. It keeps a few bytes for each
// frame.
class StackFilter {
 public:
  StackFilter(const Names& names, RowRules rules);

  const RowRules& rules() const { return rules_; }
  // Whether all that the rules need of debug info is known.
  bool IsReady(ContextId context, std::span<const FrameId> frames);
  // Valid until the next call.
  FilteredStack Read(ContextId context, std::span<const FrameId> frames);

  // Filters on modules and symbols choose rows rather than samples, so a caller keeps its whole Children.
  bool Shows(FrameId frame) { return !filters_frames_ || (TraitsOf(frame) & kHidden) == 0; }
  // Whether the stack adds to any row of a Children or a Self table.
  bool Counts(const FilteredStack& filtered, bool children);

 private:
  enum Trait : uint8_t { kKnown = 1, kHidden = 2, kIsParent = 4, kHidesCallees = 8 };

  std::span<const FrameId> WithInlining(std::span<const FrameId> frames);
  void ReadElapsed(ThreadState state, FilteredStack& filtered) const;
  FilteredStack::Verdict Judge(const Subject& subject);
  uint8_t TraitsOf(FrameId frame);
  uint8_t FindTraits(FunctionId id) const;

  const Names& names_;
  const RowRules rules_;
  const Pattern parent_, ignore_callees_;
  const bool filters_frames_;
  const bool has_line_key_;
  const std::set<std::string, std::less<>> symbols_;  // A list from a file may be long.
  std::vector<uint8_t> traits_;                       // By function.
  std::vector<uint8_t> is_ready_;                     // By frame.
  std::vector<FrameId> stand_ins_;  // By frame, where inlining leaves one frame in its place.
  std::vector<FrameId> inlined_;
};

}  // namespace ptop
