#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/addresses.h"
#include "base/clock.h"
#include "hists/names/names.h"

namespace ptop {

struct Branch {
  FrameId source{};
  FrameId target{};
  Prediction prediction = Prediction::kUnknown;
  bool in_transaction = false;
  bool aborted = false;
  uint16_t cycles = 0;
};

// Leaf first, and never empty: no frames at all read as one unknown frame.
struct CallStack : std::span<const FrameId> {
  // NOLINTNEXTLINE(google-explicit-constructor)
  CallStack(std::span<const FrameId> frames = {}) : span(frames.empty() ? span(&kUnknownFrame, 1) : frames) {}
};

// A resolved sample, or with `count` above one several equal ones.
struct Sample {
  uint32_t event = 0;
  Context context;
  CallStack stack;  // A cut one ends with kTruncatedFrame, and the context says why.
  // The sampled instruction, in the space of the leaf function's start. Zero if it is not known.
  ElfAddress instruction;
  uint64_t period = 1;  // Of all `count` together.
  uint64_t count = 1;
  std::span<const Branch> branches;
  int64_t time = 0;  // As TimeRange counts it. Zero if it is not known.
};

// Which entry iterator turns a sample into entries.
enum class Mode { kNormal, kBranch, kMemory };

// What a source must put in its samples, because a sort key or a view will ask for it; or what it does put.
struct Needs {
  Mode mode = Mode::kNormal;
  // Without them a frame may stand for its whole module, which spares reading any symbols.
  bool functions = true;
  // Callers. Without them a stack is its leaf.
  bool stacks = false;
  // Frames keep their address in modules with debug info, so that lines and inlined frames can be added.
  bool call_sites = false;
  // Frames keep their address in every module.
  bool addresses = false;
  // Without these, a context has -1 for tid and for cpu.
  bool threads = true;
  bool cpus = true;
  bool cgroups = false;
  bool command_lines = false;  // They can hold secrets, so only their key asks for them.
  bool weights = false;        // Context::weight, outside memory mode too.
  bool times = false;
  uint64_t time_slice_nanos = 100 * kNanosPerMilli;
  std::vector<std::string> registers;  // Interrupt registers, by perf's names in lower case.
};

// What a period counts. Saved profiles hold these numbers: add at the end.
enum class Unit : uint8_t { kCount, kCpuNanoseconds, kElapsedNanoseconds, kBytes };

inline bool IsTime(Unit unit) { return unit == Unit::kCpuNanoseconds || unit == Unit::kElapsedNanoseconds; }
inline std::string_view UnitName(Unit unit) {
  return IsTime(unit) ? "nanoseconds" : unit == Unit::kBytes ? "bytes" : "count";
}

struct EventDescription {
  std::string name;
  Unit unit = Unit::kCount;
  bool has_stacks = false;
  uint64_t frequency = 0;  // Samples a second, or zero with a fixed period.
  uint64_t fixed_period = 0;
  int group = -1;  // The index of its group's leader; -1 outside a group.
  std::string group_name;
  // From another tool's profile, to be written back: its name for the samples, and a unit that ptop lacks.
  std::string foreign_count_name, foreign_unit;
  // Where that tool scaled its counts up from fewer samples: the mean period between those. Else zero.
  uint64_t period_per_real_sample = 0;
};

// From the start, never decayed. Every sample that was read is in exactly one of the first four.
struct EventCounts {
  uint64_t samples = 0;    // Counted in the histogram.
  uint64_t dropped = 0;    // Shed by ptop under overload.
  uint64_t idle = 0;       // In the idle task, and left out.
  uint64_t filtered = 0;   // Left out at the user's wish.
  uint64_t lost = 0;       // By the kernel.
  uint64_t truncated = 0;  // Of `samples`, those with a cut stack.
  uint64_t trimmed = 0;    // Of `samples`, those whose stack dump was shortened under overload.
  uint64_t throttled = 0;  // Times that the kernel paused the event for firing too often.
  uint64_t period = 0;     // Of `samples`.

  uint64_t cpu_nanos = 0;          // The target's CPU time, where that was measured.
  uint64_t unsampled_nanos = 0;    // Of that, what no sample stands for.
  uint64_t enabled_nanos = 0;      // How long a hardware event should have been counting.
  uint64_t multiplexed_nanos = 0;  // Of that, how long it had no counter.
  uint64_t unverified = 0;         // Of `samples`, those in which a runtime's frame could not be named.
  std::array<uint64_t, kCutReasons.size()> cuts{};  // `truncated`, by CutReason.

  EventCounts& operator+=(const EventCounts& other);
  void AddCut(CutReason reason, uint64_t count) {
    truncated += count;
    cuts[IndexOf(reason)] += count;
  }
  double unsampled_percent() const { return cpu_nanos == 0 ? 0 : 100.0 * unsampled_nanos / cpu_nanos; }
  double multiplexed_percent() const {
    return enabled_nanos == 0 ? 0 : 100.0 * multiplexed_nanos / enabled_nanos;
  }
};

// Every count but `cuts`. Saved profiles depend on this order: add at the end.
inline constexpr std::array kEventCounts = {&EventCounts::samples,
                                            &EventCounts::dropped,
                                            &EventCounts::idle,
                                            &EventCounts::filtered,
                                            &EventCounts::lost,
                                            &EventCounts::truncated,
                                            &EventCounts::trimmed,
                                            &EventCounts::throttled,
                                            &EventCounts::period,
                                            &EventCounts::cpu_nanos,
                                            &EventCounts::unsampled_nanos,
                                            &EventCounts::enabled_nanos,
                                            &EventCounts::multiplexed_nanos,
                                            &EventCounts::unverified};
static_assert(sizeof(EventCounts) == (kEventCounts.size() + kCutReasons.size()) * sizeof(uint64_t),
              "list the new count in kEventCounts");

// One line for each way in which a profile falls short of what happened. Every format that can hold text
// shows these.
std::vector<std::string> CaveatsOf(const EventCounts& counts);

}  // namespace ptop
