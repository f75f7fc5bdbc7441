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

// The text that describes one, such as `sched/sched_waking`. Where tracefs is not mounted, root reads it from
// a mount that is attached nowhere, and gone on return.
StatusOr<std::string> TracepointFormat(const EventDirectories& directories, std::string_view path);

// All of them, sorted. Far quicker than finding each.
StatusOr<std::vector<std::string>> TracepointNames(const EventDirectories& directories);

}  // namespace ptop
