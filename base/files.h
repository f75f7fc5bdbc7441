#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace ptop {

// For paths that ptop or its user chose. Paths that a profiled program chose go through
// symbols/files/target_file.h.

inline constexpr size_t kDefaultFileLimit = size_t{256} << 20;

// Reads to the end, so that it works in /proc and /sys too. A longer file than `limit` is an error.
StatusOr<std::string> ReadFile(const std::string& path, size_t limit = kDefaultFileLimit);
StatusOr<std::string> ReadAll(int fd, size_t limit = kDefaultFileLimit);
Status WriteAll(int fd, std::string_view bytes);

// The entries whose names are numbers, as /proc has for processes. Empty if the directory cannot be read.
std::vector<int> NumberedEntries(const std::string& directory);

}  // namespace ptop
