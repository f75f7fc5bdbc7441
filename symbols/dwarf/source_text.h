#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "symbols/binary_files.h"

namespace ptop {

class SourceIndex;

// The lines of a file that a binary's debug info names, from under the target's root. Whoever owns that debug
// info chose the path, so a file that they could not read is refused. So is one that has changed since the
// build, by the digest that `index` has of it, or else by its date. `index` may be null.
StatusOr<std::vector<std::string>> ReadSourceLines(BinaryFiles& files, const SourceIndex* index,
                                                   const std::string& path);

// `path` is for messages.
StatusOr<std::vector<std::string>> LinesOfSource(const TargetFile& file, const std::string& path);

}  // namespace ptop
