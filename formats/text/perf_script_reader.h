#pragma once

#include <string_view>

#include "base/status.h"
#include "formats/profile_file.h"

namespace ptop {

// By its first lines.
bool IsPerfScript(std::string_view text);
// What perf script prints, with or without callchains. The names are perf's: no binary is opened.
StatusOr<ProfileFile> ReadPerfScript(std::string_view text);

}  // namespace ptop
