#pragma once

#include <string_view>

#include "base/status.h"
#include "formats/profile_file.h"

namespace ptop {

// By its first lines.
bool IsFolded(std::string_view text);
// `ROOT;…;LEAF COUNT` on each line. Only some writers start with a command's name, and nothing tells which,
// so the first name is both the command and a frame.
StatusOr<ProfileFile> ReadFolded(std::string_view text);

}  // namespace ptop
