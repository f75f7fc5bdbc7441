#pragma once

#include <string>

#include "base/status.h"
#include "base/unique_fd.h"
#include "symbols/files/target_file.h"

namespace ptop {

// An O_PATH descriptor for `path`, resolved as if `root` were `/`. With a `reader`, the mode bits of the
// file and of each directory on the way must let that user through.
StatusOr<UniqueFd> ResolveInRoot(int root, const std::string& path, const FileReader* reader);

// The same, a name at a time, so that the mount which each step waits for is known. ResolveInRoot comes
// here unless the kernel has openat2 and the whole path in its cache.
StatusOr<UniqueFd> WalkInRoot(int root, const std::string& path, const FileReader* reader);

}  // namespace ptop
