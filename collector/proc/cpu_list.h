#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace ptop {

// `0,2-3`, as -C and sysfs spell it. Ascending and distinct; nothing if it is malformed.
std::optional<std::vector<int>> ParseCpuList(std::string_view text);

}  // namespace ptop
