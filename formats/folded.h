#pragma once

#include <string>

#include "base/demangle.h"
#include "hists/stacks/profile.h"

namespace ptop {

// `COMM;ROOT;…;LEAF PERIOD`, one line for each distinct stack of one event.
std::string ToFolded(const Profile& profile, size_t event, NameStyle style = NameStyle::kPlain);

}  // namespace ptop
