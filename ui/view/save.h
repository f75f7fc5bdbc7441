#pragma once

#include <string>
#include <string_view>

#include "base/status.h"
#include "ui/terminal_view.h"

namespace ptop {

// Writes the first of `ptop.hist.0`, `ptop.hist.1`, … that does not exist, and returns its path.
StatusOr<std::string> SaveToNewFile(const SavePlace& place, std::string_view text);

}  // namespace ptop
