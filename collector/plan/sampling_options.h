#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ptop {

// With nothing set, the whole machine.
struct Target {
  std::vector<int> pids;
  std::vector<int> tids;
  std::optional<uid_t> user;
  std::vector<int> cpus;
  std::vector<std::string> cgroups;
  std::vector<std::string> units;
  std::vector<std::string> containers;
  std::vector<std::string> command;
  bool all_cpus = false;  // -a: the whole machine even with a command, and no falling back to less.
  bool inherit = true;
};

inline constexpr uint64_t kDefaultFrequency = 997;

enum class StackCollection { kNone, kUnwind, kFramePointer };

// Which Measurement turns records into samples.
enum class Measured { kEvents, kOffCpu, kWall };

struct SamplingOptions {
  bool HasRate() const { return frequency != 0 || max_frequency || period != 0; }

  std::vector<std::string> events;  // As typed after each -e. Empty for the default.
  bool group = false;
  uint64_t frequency = 0;  // Zero for the default.
  bool max_frequency = false;
  uint64_t period = 0;
  // Without any of those three.
  uint64_t default_frequency = kDefaultFrequency;
  bool every_tracepoint = true;

  uint64_t ring_bytes = 0;  // Zero to size rings to the allowance.
  StackCollection stacks = StackCollection::kNone;
  bool user_stacks_only = false;  // A sample in the kernel keeps its leaf, but no callers there.
  uint32_t stack_dump_bytes = 0;  // Zero for as much as the rings allow.
  // -I. An empty list means all of them.
  std::optional<std::vector<std::string>> interrupt_registers;
  bool spare_registers = false;  // Takes them all where that is harmless, in case a key asks later.
  std::string branch_filter;     // -j; `any` for -b.
  Measured measured = Measured::kEvents;
  // Only the last refresh is shown, so a wait need not count before it ends and its waker is known.
  bool reports_once = false;
  bool switch_records = false;  // Each context switch is recorded too, in a ring of its own.
  int realtime_priority = 0;
  // Samples a second, over all CPUs, beyond which the default frequency is lowered.
  uint64_t sample_budget = 20'000;
};

}  // namespace ptop
