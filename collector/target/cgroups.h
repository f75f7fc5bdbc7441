#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "collector/proc/cgroup_filter.h"
#include "collector/target/scope.h"

namespace ptop {

// A path is one within the hierarchy that perf events use, or a directory of it. Each unit and container must
// have a cgroup there. One that lies within another is left out, since events cover a cgroup's descendants.
StatusOr<std::vector<Scope::Cgroup>> OpenCgroups(const CgroupFilter& wanted);

// Whether the cgroup has been removed, or made again, since it was last opened.
bool ReopenIfReplaced(Scope::Cgroup& cgroup);
// For one in which the kernel opens no event at all.
Status ExplainRefusedCgroup(const Scope::Cgroup& cgroup);

// With its descendants.
std::vector<TaskId> TasksInCgroup(const std::string& directory);

}  // namespace ptop
