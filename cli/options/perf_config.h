#pragma once

#include <string>

#include "base/status.h"
#include "cli/options/view_options.h"
#include "collector/resolve/resolver.h"

namespace ptop {

// /etc/perfconfig and then ~/.perfconfig, or $PERF_CONFIG alone. The settings' dialect chooses between the
// sections [top] and [report]. Keys that mean nothing to ptop are ignored, and named if it is verbose.
Status ReadPerfConfig(ViewSettings& settings, ResolveOptions& resolve);
Status ReadPerfConfigFile(const std::string& path, ViewSettings& settings, ResolveOptions& resolve);

}  // namespace ptop
