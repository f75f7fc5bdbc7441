#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "hists/names/names.h"
#include "hists/names/sample.h"

// The field numbers of pprof's profile.proto. Those from 1000 are ptop's own, which other readers skip.
namespace ptop::pprof {

enum class ProfileField : uint32_t {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kString = 6,
  kTime = 9,
  kDuration = 10,
  kPeriodType = 11,
  kPeriod = 12,
  kComment = 13,
  kDefaultSampleType = 14,
  kEvent = 1000,      // One for each pair of sample types.
  kRawString = 1001,  // The bytes of a string that had to be made safe.
  kProvenance = 1002,
};
enum class ProvenanceField : uint32_t { kSubject = 1, kHost = 2, kFilter = 3, kSpan = 4 };
enum class ValueTypeField : uint32_t { kType = 1, kUnit = 2 };
enum class SampleField : uint32_t {
  kLocations = 1,
  kValues = 2,
  kLabel = 3,
  kLevel = 1000,
  kDetails = 1001,  // Packed, in the order of Detail.
  kCut = 1002,
  kWaitCount = 1003,
  kWaitMicros = 1004,
};
enum class LabelField : uint32_t { kKey = 1, kText = 2, kNumber = 3, kUnit = 4 };
enum class MappingField : uint32_t {
  kId = 1,
  kStart = 2,
  kLimit = 3,
  kOffset = 4,
  kPath = 5,
  kBuildId = 6,
  kHasFunctions = 7,
  kHasInlineFrames = 10,
  kName = 1000,
  kContentKey = 1001,
  kSize = 1002,
  kKind = 1003,
  kLanguage = 1004,
};
enum class LocationField : uint32_t { kId = 1, kMapping = 2, kAddress = 3, kLine = 4 };
enum class LineField : uint32_t {
  kFunction = 1,
  kLine = 2,
  kAddressChange = 1000,  // The frame's address, exclusive-or the location's.
};
enum class FunctionField : uint32_t {
  kId = 1,
  kName = 2,
  kSystemName = 3,
  kFile = 4,
  kMapping = 1000,
  kStart = 1001,
  kSize = 1002,
  kLevel = 1003,
  kInlined = 1004,
};
enum class EventField : uint32_t {
  kName = 1,
  kPeriodIsTime = 2,  // The first release wrote it in place of kUnit.
  kHasStacks = 3,
  kFrequency = 4,
  kFixedPeriod = 5,
  kGroupPlusOne = 6,
  kGroupName = 7,
  kUnit = 8,
  kForeignCountName = 9,
  kForeignUnit = 10,
  kCuts = 11,  // Packed, in the order of CutReason.
  kPeriodPerRealSample = 12,
  kFirstCount = 16,  // And on, in the order of kEventCounts.
};
enum class RawStringField : uint32_t { kIndex = 1, kBytes = 2 };

// The parts of a Context that only branch, memory, time and register keys fill. Frames are location ids.
enum Detail : size_t {
  kPrediction,
  kInTransaction,
  kAborted,
  kBranchSource,
  kData,
  kDataSource,
  kWeight,
  kTimeSlice,
  kFirstRegister,
  kKnownRegisters = kFirstRegister + kMaxRegisterKeys,
  kDetailCount,
};
using Details = std::array<uint64_t, kDetailCount>;

// Written as functions of these names that have no mapping.
inline constexpr std::array<std::pair<FrameId, std::string_view>, 3> kMarks = {
    {{kUnknownFrame, "[unknown]"}, {kTruncatedFrame, "[truncated]"}, {kPrunedFrame, "[pruned]"}}};

inline constexpr std::array<std::pair<std::string_view, int32_t Context::*>, 3> kNumberLabels = {
    {{"pid", &Context::pid}, {"tid", &Context::tid}, {"cpu", &Context::cpu}}};
inline constexpr std::array<std::pair<std::string_view, StringId Context::*>, 3> kTextLabels = {
    {{"process", &Context::process}, {"comm", &Context::comm}, {"cgroup", &Context::cgroup}}};

// Labels of elapsed time. `state` is one of kThreadStateNames.
inline constexpr std::string_view kStateLabel = "state";
inline constexpr std::array<std::pair<std::string_view, StringId Wait::*>, 3> kWaitLabels = {
    {{"waker", &Wait::waker}, {"waker_stack", &Wait::waker_stack}, {"lock", &Wait::lock}}};

}  // namespace ptop::pprof
