#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "collector/events/event_spec.h"

namespace ptop {

struct Tracepoint {
  std::string name;  // `sched:sched_switch`
  std::string id_path;
};

// Those that match `SUBSYSTEM:EVENT`, either of which may be a glob. An error if tracefs cannot be read.
StatusOr<std::vector<Tracepoint>> FindTracepoints(const EventDirectories& directories,
                                                  std::string_view pattern);

// All of them, sorted. Far quicker than finding each.
StatusOr<std::vector<std::string>> TracepointNames(const EventDirectories& directories);

}  // namespace ptop
