#pragma once

#include <string>

#include "hists/profile.h"

namespace ptop {

// One page that needs no network. With a baseline it shows the change from that.
std::string ToHtml(const Profile& profile, const std::string& title, const Profile* baseline = nullptr);

}  // namespace ptop
