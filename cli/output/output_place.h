#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

#include "base/status.h"
#include "base/unique_fd.h"

namespace ptop {

// Where a path leads. The directory is held open, so nothing can be swapped in above the name later.
struct OutputPlace {
  UniqueFd directory;
  std::string name;
  std::optional<struct stat> existing;
  bool is_descriptor = false;  // A link in /proc, as /dev/stdout leads to. No other name is a link.
};

// Follows the path one part at a time, and refuses a link or pipe that another user could have planted.
// An error is only the cause; the caller names the path.
StatusOr<OutputPlace> FindOutputPlace(const std::string& path);

}  // namespace ptop
