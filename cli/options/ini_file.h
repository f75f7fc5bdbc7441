#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/status.h"

namespace ptop {

// The key is `section.name` in lower case, or just the name before any section. The value has lost its
// quotes and its comment; a name that stands alone has the value `true`.
using IniHandler = std::function<Status(const std::string& key, std::string_view value)>;

// Stops at the first error, which starts with `PATH:LINE: `.
Status ReadIniFile(const std::string& path, const IniHandler& handle);

}  // namespace ptop
