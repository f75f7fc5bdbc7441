#pragma once

#include <string>
#include <string_view>

#include "base/status.h"
#include "hists/profile.h"

namespace ptop {

// Gzipped.
std::string ToPprof(const Profile& profile);
// Gzipped or not; ptop's own or another tool's.
StatusOr<Profile> FromPprof(std::string_view bytes);

}  // namespace ptop
