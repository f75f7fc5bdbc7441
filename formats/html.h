#pragma once

#include <string>

#include "base/demangle.h"
#include "hists/stacks/profile.h"

namespace ptop {

struct PageOptions {
  std::string title;
  const Profile* baseline = nullptr;  // With one, the page shows the change from it.
  NameStyle name_style = NameStyle::kPlain;
  // In each event's tree. Past this the lightest branches are shortened, so that a browser can open the page.
  size_t most_frames = 3'000'000;
};

// One page that needs no network.
std::string ToHtml(const Profile& profile, const PageOptions& options);

}  // namespace ptop
