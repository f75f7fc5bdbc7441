#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ptop {

// Reading the one-value files and the directories of procfs, sysfs and tracefs.

// Without the white space around it.
std::optional<std::string> ReadKernelText(const std::string& path);
std::optional<int64_t> ReadKernelNumber(const std::string& path);
// The paths that match a shell pattern, sorted.
std::vector<std::string> PathsMatching(const std::string& pattern);

}  // namespace ptop
