#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ptop {

// The C library does these only with a locale's files, which a host need not have.

// Removes the first character from `bytes`. If they do not start with well-formed UTF-8, they stay as they
// are.
std::optional<char32_t> TakeUtf8(std::string_view& bytes);
void AppendUtf8(char32_t character, std::string& text);

}  // namespace ptop
