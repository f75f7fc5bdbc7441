#pragma once

#include <string>

#include "formats/html.h"

namespace ptop {

// The JSON that the page's script reads: the functions, and each event's stacks merged into one tree.
std::string PageData(ProfileStore& store, const Query& query, const PageOptions& options);

}  // namespace ptop
