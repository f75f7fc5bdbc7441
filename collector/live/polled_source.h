#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/status.h"
#include "collector/live/live_source.h"

namespace ptop {

// For --wall and --off-cpu where the kernel refuses every perf event, as Debian does to users and Docker to
// containers: the cause and the remedy.
std::optional<std::string> WhyWaitsMustBePolled(const LiveOptions& options);
// It runs a WaitPoller, on one thread of its own.
StatusOr<std::unique_ptr<LiveSource>> StartPolledSource(LiveOptions options, const std::string& why);

}  // namespace ptop
