#pragma once

#include <functional>
#include <string>

#include "daemon/fleet/settings.h"
#include "daemon/history/policy.h"
#include "daemon/privilege/event_helper.h"
#include "daemon/slicer.h"
#include "daemon/socket/unix_socket.h"

namespace ptop {

struct DaemonSettings {
  LiveOptions live{.sampling = {.stacks = StackCollection::kUnwind}};
  std::string socket = kDefaultSocketPath;
  std::string state_directory = "/var/lib/ptop";
  int64_t interval_nanos = 10 * kNanosPerSecond;
  Retention retention;
  PullSettings pull;
  PushSettings push;
};

// Samples until SIGTERM or SIGINT, or until its target is gone. SIGHUP has it call `reload`, and keep what it
// has if anything is wrong with the result. Call it while there is one thread.
Status RunDaemon(const DaemonSettings& settings, const std::function<StatusOr<DaemonSettings>()>& reload,
                 EventHelper& helper);

}  // namespace ptop
