#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/status.h"
#include "collector/events/event_spec.h"
#include "collector/plan/event_opener.h"
#include "collector/plan/sampling_options.h"
#include "collector/resolve/resolver.h"
#include "collector/runtimes/copy/copier_program.h"
#include "hists/profile_source.h"

namespace ptop {

struct LiveOptions {
  Target target;
  SamplingOptions sampling;
  ResolveOptions resolve;
  StoreOptions store;
  bool watches_stalls = false;  // See StallWatch. --wall and --off-cpu see every wait anyway.
  // For the command's standard input and output; -1 leaves ptop's own.
  int command_input = -1;
  int command_output = -1;
  EventOpener open_event = OpenEventDirectly;
  CopierPort copier = CopierProgram::DirectPort();
  EventDirectories event_directories;
  // What the rings may take together, and the queue while the resolver is behind. Both take less at low
  // rates. With very many CPUs the rings take more, rather than cut stacks.
  size_t buffer_bytes = size_t{40} << 20;
};

// Samples this machine, on a reader thread and a resolver thread.
class LiveSource : public ProfileSource {
 public:
  static StatusOr<std::unique_ptr<LiveSource>> Start(LiveOptions options);

  // Ends sampling, and counts all that is still on its way. A Refresh after it ends the last interval.
  virtual void Stop() = 0;
  // Ends the command if it still runs, and gives its exit status as a shell would. Nothing without a command.
  virtual std::optional<int> EndCommand() = 0;
  // Whether the last Refresh got all that had been sampled, or gave up on a resolver that was far behind.
  virtual bool IsUpToDate() const = 0;
  // Grows at least once a second, samples or not, for as long as both threads do their work. Any thread.
  virtual uint64_t Progress() const = 0;
};

}  // namespace ptop
