#pragma once

#include <string>

#include "hists/profile_store.h"

namespace ptop {

struct PageOptions {
  std::string title;  // For a profile that was not read from one file.
  // The store's baseline, as the query filters it. With one, the page shows the change from it.
  const Profile* baseline = nullptr;
  // In each event's tree. Past this the lightest branches are shortened, so that a browser can open the page.
  size_t most_frames = 3'000'000;
  // Weights of a stack in a step of time, in each event's timeline. Past this the steps are made longer.
  size_t most_cells = 500'000;
};

// One page that needs no network. It has a timeline if the store has kept a log.
std::string ToHtml(ProfileStore& store, const Query& query, const PageOptions& options = {});

}  // namespace ptop
