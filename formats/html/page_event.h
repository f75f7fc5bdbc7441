#pragma once

#include <nlohmann/json_fwd.hpp>

#include "formats/html.h"
#include "formats/html/page_functions.h"

namespace ptop {

// What a page is made from. `profile` is the store's export for the query.
struct PageInput {
  ProfileStore& store;
  const Query& query;
  const Profile& profile;
  const PageOptions& options;
};

// One event, as stacks.js reads it.
nlohmann::json PageEvent(const PageInput& input, size_t event, PageFunctions& functions);

}  // namespace ptop
