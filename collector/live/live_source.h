#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "collector/live/event_opener.h"
#include "collector/resolve/resolver.h"
#include "hists/source.h"

namespace ptop {

// With nothing set, the whole machine.
struct Target {
  std::vector<int> pids;
  std::vector<int> tids;
  std::optional<uid_t> user;
  std::vector<int> cpus;
  std::vector<std::string> cgroups;
  std::vector<std::string> command;
  bool all_cpus = false;  // -a: the whole machine even with a command, and no falling back to less.
  bool inherit = true;
};

enum class StackCollection { kNone, kUnwind, kFramePointer };

struct SamplingOptions {
  std::vector<std::string> events;  // As typed after each -e. Empty for the default.
  bool group = false;
  uint64_t frequency = 0;  // Zero for the default.
  bool max_frequency = false;
  uint64_t period = 0;
  uint64_t ring_bytes = 0;  // Zero to size rings to the allowance.
  StackCollection stacks = StackCollection::kNone;
  bool user_stacks_only = false;  // A sample in the kernel keeps its leaf, but no callers there.
  uint32_t stack_dump_bytes = 0;  // Zero for as much as the rings allow.
  // -I. An empty list means all of them.
  std::optional<std::vector<std::string>> interrupt_registers;
  std::string branch_filter;  // -j; `any` for -b.
  bool off_cpu = false;
  int realtime_priority = 0;
  // Samples a second, over all CPUs, beyond which the default frequency is lowered.
  uint64_t sample_budget = 20'000;
};

struct LiveOptions {
  Target target;
  SamplingOptions sampling;
  ResolveOptions resolve;
  HistogramOptions histograms;
  // For the command's standard input, output and error; -1 leaves ptop's own.
  int command_input = -1;
  int command_output = -1;
  int command_error = -1;
  EventOpener open_event = OpenEventDirectly;
  // What the rings may take together, and the queue while the resolver is behind. Both take less at low
  // rates. With very many CPUs the rings take more, rather than cut stacks.
  size_t buffer_bytes = size_t{40} << 20;
  // How long a new mapping may wait before its file is opened; a process that ends sooner may lose its names
  // if its binary goes too. Zero for a few milliseconds with a command, and more without, the lower the rate.
  uint64_t mapping_delay_nanos = 0;
};

// Samples this machine, on a reader thread and a resolver thread.
class LiveSource : public Source {
 public:
  static StatusOr<std::unique_ptr<LiveSource>> Start(LiveOptions options);

  // Ends sampling, and counts all that is still on its way. A Refresh after it ends the last interval.
  virtual void Stop() = 0;
  // Ends the command if it still runs, and gives its exit status as a shell would. Nothing without a command.
  virtual std::optional<int> EndCommand() = 0;
  // Grows at least once a second, samples or not, for as long as both threads do their work. Any thread.
  virtual uint64_t Progress() const = 0;
};

}  // namespace ptop
