#pragma once

#include <string_view>

namespace ptop {

// Whether `text` holds what a user typed. Letter case counts only if they typed a capital.
bool ContainsSmartCase(std::string_view text, std::string_view typed);

}  // namespace ptop
