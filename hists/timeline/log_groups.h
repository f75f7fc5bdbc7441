#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hists/query/stack_filter.h"
#include "hists/stacks/sample_log.h"
#include "hists/timeline/rate_curve.h"

namespace ptop {

// What samples may have in common. It holds no ids, so it means the same in every store.
struct SampleTrait {
  enum class Kind : uint8_t {
    kOnStack,  // A function, with all that it calls. The value is FunctionValue's.
    kSelf,
    kStack,
    kComm,
    kProcess,
    kThread,
  };
  Kind kind = Kind::kOnStack;
  uint64_t value = 0;
};

// The runs that `keeps` takes, cut to the range.
RateCurve CurveOfRuns(const SampleLog& log, TimeRange range,
                      absl::FunctionRef<bool(const SampleLog::Run&)> keeps);

// Sorts the samples of a log that a query's zooms and filters keep. For use inside ProfileStore::VisitLog.
class LogGroups {
 public:
  struct Group {
    SampleTrait trait;
    Subject subject;         // Of one of its samples.
    bool is_pruned = false;  // What its samples have in common is that they lost the trait.
    Weight weight;
    std::vector<uint32_t> runs;
  };

  LogGroups(const SampleLog& log, const Names& names, const Query& query, TimeRange range);

  RateCurve CurveOfAll();
  RateCurve CurveOf(SampleTrait trait);
  // Whether any stack has lost frames to the memory cap, so that a function may have run more than is known.
  bool HasPrunedStacks() const;
  // One for each value, the heaviest first. Not for kOnStack, of which a sample has many.
  std::vector<Group> GroupsBy(SampleTrait::Kind kind);
  RateCurve CurveOf(std::span<const Group> groups) const;
  // Safe text.
  std::string NameOf(const Group& group) const;

 private:
  // Each stack that has samples in the range, and that the query keeps.
  void ForEachStack(absl::FunctionRef<void(uint32_t index, const FilteredStack&)> visit);
  uint64_t ValueOf(SampleTrait::Kind kind, const FilteredStack& stack);
  uint64_t ValueOf(FrameId frame);

  const SampleLog& log_;
  const Names& names_;
  const Query& query_;
  const TimeRange range_;
  StackFilter filter_;
  std::vector<bool> is_in_range_;          // By stack.
  std::vector<uint64_t> function_values_;  // By frame. Zero until it is needed.
};

}  // namespace ptop
