#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ptop {

// For a format that ptop knows but does not read: what it is, and the command that converts `path`.
std::optional<std::string> DescribeForeignFormat(std::string_view bytes, std::string_view path);

}  // namespace ptop
