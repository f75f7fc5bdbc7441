#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/status.h"
#include "cli/input_file.h"
#include "hists/stacks/profile.h"

namespace ptop {

using InputOpener = std::function<StatusOr<InputFile>(const std::string& path)>;

// A file, or each profile in a folder. Other files there are passed over with a
// warning, but a damaged profile is an error.
StatusOr<std::vector<InputFile>> OpenRuns(const std::string& path, const InputOpener& open);

// Their sum, which keeps them as its runs. They must have the same events.
StatusOr<Profile> SumOfRuns(std::vector<Profile> runs, const std::string& folder);

}  // namespace ptop
