#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/addresses.h"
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

// A resolved sample, or with `count` above one several equal ones.
struct Sample {
  Context context;
  // Leaf first, never empty. A cut stack ends with kTruncatedFrame.
  std::span<const FrameId> stack;
  // The sampled instruction, in the space of the leaf function's start. Zero if it is not known.
  ElfAddress instruction;
  uint64_t period = 1;  // Of all `count` together.
  uint64_t count = 1;
  std::span<const Branch> branches;
};

// Which entry iterator turns a sample into entries. In kNormal, samples with stacks get the cumulative one.
enum class Mode { kNormal, kBranch, kMemory };

// What a source must put in its samples, because a sort key or a view will ask for it.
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
  bool weights = false;  // Context::weight, outside memory mode too.
  uint64_t time_slice_nanos = 0;
  std::vector<std::string> registers;  // Interrupt registers, by perf's names in lower case.
};

struct EventDescription {
  std::string name;
  // What a period counts: nanoseconds for clocks and off-CPU time, else events.
  bool period_is_time = false;
  bool has_stacks = false;
  uint64_t frequency = 0;  // Samples a second, or zero with a fixed period.
  uint64_t fixed_period = 0;
  int group = -1;  // The index of its group's leader; -1 outside a group.
  std::string group_name;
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

  EventCounts& operator+=(const EventCounts& other);
};

}  // namespace ptop
